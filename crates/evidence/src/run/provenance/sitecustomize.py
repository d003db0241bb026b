"""Appends to the file `imports` each module that Python executes from a directory in the file `directories`."""

import os
import sys

PROBE_DIRECTORY = os.path.dirname(__file__)


def start_recording():
    with open(os.path.join(PROBE_DIRECTORY, "directories"), "rb") as file:
        directories = tuple(os.path.join(os.fsdecode(path), "") for path in file.read().split(b"\0"))
    output_path = os.path.join(PROBE_DIRECTORY, "imports")
    # A test may replace these functions with mocks.
    open_file, write, close, encode = os.open, os.write, os.close, os.fsencode
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT

    def record_path(path):
        try:
            descriptor = open_file(output_path, flags, 0o600)
        except OSError:
            # An exception in an audit hook would fail the import.
            return
        write(descriptor, encode(path) + b"\0")
        close(descriptor)

    def handle_audit_event(event, arguments):
        if event == "exec" and getattr(arguments[0], "co_filename", "").startswith(directories):
            record_path(arguments[0].co_filename)

    sys.addaudithook(handle_audit_event)
    # The file's existence shows that an interpreter was observed.
    record_path("")


def import_shadowed_module():
    sys.path[:] = [path for path in sys.path if path != PROBE_DIRECTORY]
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this_module)


if sys.version_info >= (3, 8):
    start_recording()
import_shadowed_module()
