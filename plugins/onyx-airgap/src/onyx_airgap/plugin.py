"""Privacy that you can prove: an air gap, a prompt sanitizer and an activity log."""
