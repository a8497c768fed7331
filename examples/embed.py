"""Onyx inside your own program: python embed.py FOLDER QUESTION..."""

import sys

from onyx_chat import Conversation
from onyx_kernel import Onyx, OnyxError, Terminal

if len(sys.argv) < 3:
    sys.exit(__doc__)
folder, *questions = sys.argv[1:]
try:
    # The host shows replies and asks for permission. Subclass Host to do that your own way.
    with Onyx(folder, host=Terminal()) as onyx:
        conversation = Conversation(onyx)
        for question in questions:
            answer = conversation.ask(question)
            print(f"[{answer.model}, {answer.tokens_out} tokens]")
        print(conversation.changes.diff(), end="")  # These wait for conversation.changes.keep().
except OnyxError as error:
    sys.exit(str(error))
