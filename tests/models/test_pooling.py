import json
import shutil

import pytest
from transformers import AutoModel, AutoTokenizer

from reams.base.errors import InputError
from reams.models.local.embedding import embed


@pytest.mark.parametrize(
    ("stated", "token"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, 0),
        ({"pooling_mode": "lasttoken"}, -1),
        ({"pooling_mode_max_tokens": True}, None),
    ],
)
def test_a_text_is_pooled_as_its_model_was_trained_to(tiny, tmp_path, stated, token):
    folder = shutil.copytree(tiny("minilm"), tmp_path / "model")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(stated))
    if token is None:
        with pytest.raises(InputError, match="pools by max_tokens"):
            embed(folder, ["add"])
        return
    inputs = AutoTokenizer.from_pretrained(folder)("add two", return_tensors="pt")
    vector = AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0, token]
    assert embed(folder, ["add two"])[0] == pytest.approx(
        (vector / vector.norm()).tolist(), abs=1e-6
    )
