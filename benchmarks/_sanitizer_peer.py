"""Run by detect-secrets' own interpreter: scans a folder, and times only the scan."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

scan_file = import_module("detect_secrets.core.scan").scan_file

with import_module("detect_secrets.settings").default_settings() as settings:
    settings.disable_filters(
        "detect_secrets.filters.common.is_ignored_due_to_verification_policies"
    )
    settings.disable_plugins("IPPublicDetector")  # An address would only count as a false alarm.
    files = sorted(Path(sys.argv[1]).iterdir())
    list(scan_file(str(files[0])))
    started = time.process_time()
    lines = {file.name: [found.line_number for found in scan_file(str(file))] for file in files}
    print(json.dumps({"seconds": time.process_time() - started, "lines": lines}))
