"""How to clear a repository's history, which keeps every file that a push has deleted."""

import shlex

from huggingface_hub import GitRefs


def clearing_steps(repository: str, refs: GitRefs, *, new_tag: str | None) -> list[str]:
    """Shell commands for a dataset, and as comments what only the Hub's pages can do.

    Squashing rewrites one branch. Every other ref keeps its commits, and all before them.
    """
    where = f"--repo-type dataset {repository}"
    tags = dict.fromkeys(filter(None, [*(tag.name for tag in refs.tags), new_tag]))
    steps = [f"hf repos tag delete --yes {where} {shlex.quote(tag)}" for tag in tags]
    branches = [branch.name for branch in refs.branches if branch.name != "main"]
    branches += [convert.ref for convert in refs.converts]  # the viewer's copies of the shards
    steps += [f"hf repos branch delete {where} {shlex.quote(name)}" for name in branches]
    steps.append(
        'python -c "from huggingface_hub import super_squash_history;'
        f" super_squash_history('{repository}', repo_type='dataset')\""
    )
    for pull_request in refs.pull_requests or ():
        number = pull_request.ref.rpartition("/")[2]
        steps.append(f'# Close pull request {number}, and press "Delete ref" on its page.')
    return steps
