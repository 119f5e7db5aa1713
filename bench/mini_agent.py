"""Runs mini-swe-agent on one task, with its default prompts, and with its commands confined."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from confinement import Confinement

#: Its default of 30 is too little for a test suite on a busy machine.
SECONDS_PER_COMMAND = 600

NO_SETUP_OR_LOOKUPS = {
    "MSWEA_CONFIGURED": "true",
    "MSWEA_COST_TRACKING": "ignore_errors",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}


@dataclass
class MiniAgent:
    #: The path of its `mini` command.
    command: Path
    model: str
    base_url: str
    seconds_per_reply: int = 3600

    def work(self, task: str, confinement: Confinement, records: Path) -> str:
        """Lets it change `confinement.root`, and returns how it ended, such as `Submitted`.

        Its settings, its log and its whole conversation are left in `records`.
        """
        settings, conversation, log = (records / f"agent.{kind}" for kind in ("yaml", "json", "log"))
        endpoint = {"api_base": self.base_url, "api_key": "unused", "timeout": self.seconds_per_reply}
        shell = {"environment_class": "bubblewrap", "wrapper_args": confinement.flags()}
        place = {"cwd": str(confinement.root), "timeout": SECONDS_PER_COMMAND}
        settings.write_text(json.dumps({"model": {"model_kwargs": endpoint}, "environment": shell | place}))
        arguments = ["--config", "mini.yaml", "--config", str(settings), "--model", f"openai/{self.model}"]
        # A limit in dollars would depend on the model's name, and a relayed model has no price.
        arguments += ["--yolo", "--exit-immediately", "--cost-limit", "0", "--output", str(conversation)]
        with log.open("w") as output:
            done = subprocess.run(
                [self.command, *arguments, "--task", task],
                cwd=confinement.home,
                env=confinement.environment() | NO_SETUP_OR_LOOKUPS,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                check=False,
            )
        if done.returncode != 0:
            raise RuntimeError(f"mini-swe-agent failed; see {log}")
        return str(json.loads(conversation.read_text())["info"]["exit_status"])
