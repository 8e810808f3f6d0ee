import os
import signal

# Each state machine then checks itself after every step.
os.environ.setdefault("SHOAL_CHECK_INVARIANTS", "1")

# A shell starts a background command with these ignored, and so does nohup. What we start would inherit that.
for number, usual in ((signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, signal.SIG_DFL)):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, usual)
