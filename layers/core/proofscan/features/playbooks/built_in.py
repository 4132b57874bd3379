"""The playbooks that every organization has. Each takes its target from the run."""

from proofscan.features.playbooks.models import Playbook
from proofscan.model.vocabulary import Depth, FailOn

BUILT_IN = {
    playbook.id: playbook
    for playbook in (
        Playbook(
            id="pull-request",
            name="Pull request",
            description="A quick scan that fails only on flaws that the main branch does not have.",
            built_in=True,
            depth=Depth.QUICK,
            new_only=True,
        ),
        Playbook(
            id="read-only",
            name="Read only",
            description="Submits no form and changes nothing, at a gentle ten requests a second.",
            built_in=True,
            read_only=True,
            rate_limit=10,
        ),
        Playbook(
            id="release",
            name="Before a release",
            description="Every check at full depth; fails from medium up.",
            built_in=True,
            depth=Depth.DEEP,
            fail_on=FailOn.MEDIUM,
        ),
    )
}
