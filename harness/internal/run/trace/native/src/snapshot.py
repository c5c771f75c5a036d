"""Reports a program's live bytes by traceback. python.c runs this, under Python 3.6 or later."""
import _tracemalloc
import collections
import gc
import json
import os
import sys

# Enough to get from a metrics or HTTP library back to its caller. Each frame slows every allocation.
FRAMES = 12
MOST_SITES = 65535
OWN_FILE = "<gpusoak>"


class Report:
    """What has been written for this process. A forked child begins its own."""

    def __init__(self, ledger):
        self.ledger = ledger
        self.numbers = {}  # by traceback; 0 is for our own
        self.held = {}  # by number
        self.full = False


report = None


def own_code():
    """Gives the files and folders of the program itself, as against those of its libraries."""
    main = sys.modules.get("__main__")
    script = getattr(main, "__file__", None)
    if not script:
        return ["<string>", "<stdin>"]
    package = getattr(getattr(main, "__spec__", None), "parent", "")
    if package:
        return [script] + folders_of(package)
    folder = os.path.dirname(os.path.realpath(script))
    is_launcher = os.path.basename(folder) in ("bin", "sbin")
    if not is_launcher and not any(name.endswith(("-info", "-packages")) for name in os.listdir(folder)):
        return [script, os.path.join(folder, "")]
    # An installed command only imports its main function and calls it.
    entries = [value for value in list(vars(main).values()) if type(value) is type(own_code)]
    if any(entry.__module__ == "__main__" for entry in entries):
        return [script]
    return [script] + [path for entry in entries for path in folders_of(entry.__module__ or "")]


def folders_of(module_name):
    top = sys.modules.get(module_name.partition(".")[0])
    folders = [os.path.join(folder, "") for folder in getattr(top, "__path__", [])]
    return folders or [path for path in [getattr(top, "__file__", None)] if path]


def count_live(new_stacks):
    live = {}
    for trace, blocks in collections.Counter(_tracemalloc._get_traces()).items():
        size, traceback = trace[1:3]
        number = report.numbers.get(traceback)
        if number is None:
            number = number_for(traceback, new_stacks)
        if number:
            known_bytes, known_blocks = live.get(number, (0, 0))
            live[number] = (known_bytes + size * blocks, known_blocks + blocks)
    return live


def number_for(traceback, new_stacks):
    if len(report.numbers) >= MOST_SITES:
        report.full = True
        return 0
    number = 0
    # A block with no frame belongs to no Python code: the state of this thread is one.
    if not any(file == OWN_FILE for file, _ in traceback) and traceback[0][0] != "<unknown>":
        number = len(report.numbers) + 1
        new_stacks.append({"site": number, "frames": [{"file": file, "line": line or 0} for file, line in traceback]})
    report.numbers[traceback] = number
    return number


def write_changes():
    stacks = []
    live = count_live(stacks)
    changed = [(number,) + held for number, held in live.items() if report.held.get(number) != held]
    changed += [(number, 0, 0) for number in report.held if number not in live]
    report.held = live
    line = json.dumps({
        "stacks": stacks,
        "changed": changed,
        "own": own_code() if stacks else [],
        "tracer": _tracemalloc.get_tracemalloc_memory(),
        "full": report.full,
    })
    with open(report.ledger + b".python", "ab") as file:
        os.fchmod(file.fileno(), 0o644)
        file.write(line.encode() + b"\n")


def empty_free_lists():
    """Only a full collection does that. With every object frozen, it finds no garbage and takes no time."""
    if hasattr(gc, "freeze"):
        gc.freeze()
        gc.collect()
        gc.unfreeze()
    else:
        gc.collect()


def start():
    """Stopping first also takes off any wrappers of python.c that another library has covered since."""
    _tracemalloc.stop()
    _tracemalloc.start(FRAMES)


def snapshot(ledger):
    global report
    if report is None or report.ledger != ledger:
        report = Report(ledger)
    # The cache of attribute look-ups keeps names alive, and would look like a leak.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    # A program that has turned the collector off does leak its cycles.
    if gc.isenabled():
        gc.collect()
    else:
        empty_free_lists()
    write_changes()
    # What this left on the free lists is not traced, and would hide the program's next objects.
    empty_free_lists()
