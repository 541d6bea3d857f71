"""Which checkpoint a folder's `checkpoint` file names."""

from __future__ import annotations

import filecmp
import os
import re
from pathlib import Path, PureWindowsPath

from graphferry.frontends.tensorflow.reading import messages
from graphferry.support.errors import InputError


def _exists(prefix: str) -> bool:
    return any(os.path.exists(prefix + ending) for ending in (".meta", ".index"))


def latest_checkpoint(state_file: Path) -> str:
    """Its prefix, which lies in the file's own folder or below it."""
    named = messages.read_message(state_file, "CheckpointState", text=True).model_checkpoint_path.replace("\0", "")
    folder, parts = state_file.parent, re.split(r"[/\\]", named)
    outside = InputError(
        f"{state_file} names '{named}', which is not in its folder.", advice="give the checkpoint's own .meta file"
    )
    if not PureWindowsPath(named).root:
        if ".." in parts:
            raise outside
        return os.path.join(folder, *parts)
    # The folder has often been moved since an absolute path was saved. As much of that path counts as is found here.
    tails = (os.path.join(folder, *parts[start:]) for start in range(1, len(parts)) if ".." not in parts[start:])
    found = next(filter(_exists, tails), os.path.join(folder, parts[-1]))
    original, here = f"{named}.index", f"{found}.index"
    if os.path.isfile(original) and not (os.path.isfile(here) and filecmp.cmp(original, here, shallow=False)):
        raise outside
    return found
