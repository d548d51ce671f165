"""Augmentation keeps labels true."""

import torch

from structdamage.train import augment


def test_flips_keep_mask_with_picture_and_directions_when_asked():
    batch = torch.zeros(16, 8, 8, 4, dtype=torch.uint8)
    batch[:, :5, 1] = 1  # a longitudinal line, in picture and mask
    for may_turn, kinds in ((False, 4), (True, 8)):
        turned = augment.flip(batch, may_turn=may_turn)
        assert len(turned.unique(dim=0)) == kinds
        assert torch.equal(turned[..., 0], turned[..., 3])
        assert bool((turned[..., 3].sum(1).amax(1) == 5).all()) != may_turn
