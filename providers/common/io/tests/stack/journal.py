"""Events in the order that they happened, written by any process and kept if it is killed."""

import json
import os
from pathlib import Path


class Journal:
    def __init__(self, name, folder=None):
        self._path = Path(folder or os.environ["OUTCOMES"], f"{name}.journal")

    def add(self, *event):
        with self._path.open("a") as file:
            file.write(json.dumps(event) + "\n")

    def events(self):
        return [tuple(json.loads(line)) for line in self._path.read_text().splitlines()]
