"""Steps that a GPU can replay."""

import pytest
import torch
from helpers import TINY_CLASSIFIER, TINY_DETECTOR, TINY_SEGMENTER
from safetensors.torch import load_file

from structdamage import UserError, train_model
from structdamage.dataset.reader import Dataset
from structdamage.models.recipe import Recipe
from structdamage.train.loop import Trainer
from structdamage.train.plan import make_plan, new_model
from structdamage.train.selection import select
from structdamage.train.task import task_named

RECIPES = {"classify": TINY_CLASSIFIER, "detect": TINY_DETECTOR, "segment": TINY_SEGMENTER}
has_gpu = torch.cuda.is_available()


@pytest.mark.parametrize("name", RECIPES)
def test_no_step_reads_a_value_back_or_changes_its_shapes(demo, name):
    """Tensors on the meta device have no values, so whatever would wait for one fails."""
    task = task_named(name)
    selection = select(Dataset(demo), task.targets[0])
    settings = {key: value for key, value in RECIPES[name].items() if key != "classes"}
    module, info = new_model(make_plan(task, Recipe(**settings)), selection)
    batches = list(Trainer(task, module, info, selection).batches(0, 4))
    assert len({str([(key, each.shape) for key, each in batch.items()]) for batch in batches}) == 1

    fresh = new_model(make_plan(task, Recipe(**settings)), selection).module.to("meta")
    task.loss(fresh, {key: each.to("meta") for key, each in batches[0].items()}, info).backward()
    assert all(each.grad is not None for each in fresh.parameters() if each.requires_grad)


@pytest.mark.skipif(has_gpu, reason="there is a GPU")
def test_without_a_gpu_it_is_refused(demo, tmp_path):
    with pytest.raises(UserError, match="Leave out --cuda-graphs: it needs a single process on"):
        train_model("classify", demo, out=tmp_path, cuda_graphs=True, **TINY_CLASSIFIER)


@pytest.mark.skipif(not has_gpu, reason="there is no GPU")
@pytest.mark.parametrize("name", RECIPES)
def test_replayed_steps_learn_what_plain_ones_do(demo, tmp_path, name):
    weights = []
    for graphs in (None, True):
        out = tmp_path / str(graphs)
        train_model(name, demo, out=out, cuda_graphs=graphs, **RECIPES[name])
        weights.append(load_file(out / "model.safetensors"))
    torch.testing.assert_close(*weights, atol=0.02, rtol=0.05)
