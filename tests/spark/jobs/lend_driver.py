"""Keeps a driver's JVM running, and writes down how other Python processes reach it."""

import json
import os
import time
from pathlib import Path

Path("gateway.json").write_text(json.dumps(dict(os.environ)))
print("The driver is lent", flush=True)
jvm = os.getppid()
while os.getppid() == jvm:
    time.sleep(0.5)
