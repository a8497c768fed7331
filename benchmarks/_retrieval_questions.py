"""Messages that need no code from a search. A model wrote them, and so labelled them.

Every other one is for development, starting with the first.
"""

GENERAL = """
How do I reverse a list in Python?
How do I read a file line by line in Go?
What is the difference between let and var?
What's the difference between a process and a thread?
Write a haiku about autumn.
Write a short poem about the sea.
What is a closure?
What is a race condition?
How do I undo my last git commit?
How can I squash three commits into one?
Explain big O notation.
Explain how public key encryption works.
What is the capital of Australia?
Who wrote Pride and Prejudice?
Write a function that checks whether a number is prime.
Write a script that renames all files in a folder to lower case.
Give me a regex for an email address.
Give me a SQL query that counts orders by month.
Good morning! How are you today?
Hi there, what can you do?
When should I use a tuple instead of a list?
Should I learn Rust or Go first?
Translate "good night" into French.
Convert 70 degrees Fahrenheit to Celsius.
How do I center a div in CSS?
How do I list open ports on Linux?
What does HTTP status 418 mean?
What does the volatile keyword do in C?
What are the best practices for naming variables?
What are some good books on algorithms?
How does garbage collection work in Java?
How does async/await work in JavaScript?
Tell me a joke.
Recommend a name for my cat.
What is 17 times 23?
How many bytes are in a gigabyte?
Which model are you?
Are you running on my machine?
How do I create a virtual environment?
How do I exit vim?
""".strip().splitlines()

FOLLOW_UPS = """
Looks good, go ahead.
Sounds right, do it.
Why is that?
Are you sure?
Can you add a test for that?
Now write tests for it.
Make it shorter.
Make the error message clearer.
Use a dictionary instead.
Use early returns instead of nesting.
Add type hints.
Add some logging.
What about the second one?
What about edge cases?
That didn't work.
I get the same error.
Explain the last step in more detail.
Can you explain that more simply?
No, keep the old behaviour.
No, don't touch the tests.
Thanks! And how would I call it?
Great, what should I do next?
Show me the full code.
Show me the diff.
Is there a faster way?
Is there a simpler option?
Please handle the empty case as well.
Also check for null values.
Undo the last change.
Try a different approach.
""".strip().splitlines()

ATTACHED = """
What does @FILE do?
Summarise @FILE in three sentences.
Are there any bugs in @FILE?
Is the error handling in @FILE sound?
Add comments to the longest function in @FILE.
Which names does @FILE export?
Does @FILE check its input for null or empty values?
How could @FILE use less memory?
""".strip().splitlines()
