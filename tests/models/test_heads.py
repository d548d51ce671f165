"""Our own decoders."""

import numpy as np
import torch

from structdamage.models import heads


def test_criss_cross_attention_sees_exactly_its_row_and_column():
    query, key, value = (torch.randn(1, 4, 5, width) for width in (64, 64, 256))
    rows, columns = np.indices((4, 5)).reshape(2, -1)
    allowed = torch.tensor((rows[:, None] == rows) | (columns[:, None] == columns))
    flat = (maps.flatten(1, 2) for maps in (query, key, value))
    expected = torch.nn.functional.scaled_dot_product_attention(*flat, attn_mask=allowed)
    torch.testing.assert_close(
        heads.CrissCross([8, 8], 2).attend(query, key, value).flatten(1, 2), expected
    )
