"""A model's tokeniser, from its tokenizer.json, or from the vocab.txt of an older BERT."""

import json
from pathlib import Path
from typing import Any

from dwsi_ppl.features.pretrained import hub

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def files(folder: Path) -> list[Path]:
    """Those that decide the tokens."""
    names = ["tokenizer.json"] if _is_whole(folder) else ["vocab.txt", "tokenizer_config.json"]
    return [folder / name for name in names if (folder / name).is_file()]


def load(folder: Path, most_tokens: int) -> Any:
    """Settings go in through the file's JSON, which tokenizers 0.x and 1.x read alike."""
    from tokenizers import Tokenizer

    config = hub.settings(folder / "tokenizer.json") if _is_whole(folder) else _word_pieces(folder)
    most = min((config.get("truncation") or {}).get("max_length", most_tokens), most_tokens)
    truncation = {"direction": "Right", "max_length": most, "strategy": "LongestFirst", "stride": 0}
    loaded = Tokenizer.from_str(json.dumps(config | {"padding": None, "truncation": truncation}))
    return loaded.compile() if hasattr(loaded, "compile") else loaded


def _is_whole(folder: Path) -> bool:
    return (folder / "tokenizer.json").is_file()


def _word_pieces(folder: Path) -> dict[str, Any]:
    """The tokenizer.json that BERT's own tokeniser amounts to."""
    lines = (folder / "vocab.txt").read_text("utf-8").removesuffix("\n").split("\n")
    ids = {token: number for number, token in enumerate(lines)}
    given = hub.settings(folder / "tokenizer_config.json")
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": ids[token], "content": token, "special": True, **flags}
            for token in _SPECIAL
            if token in ids
        ],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": given.get("tokenize_chinese_chars", True),
            "strip_accents": given.get("strip_accents"),
            "lowercase": given.get("do_lower_case", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": ["[CLS]", ids["[CLS]"]],
            "sep": ["[SEP]", ids["[SEP]"]],
        },
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "vocab": ids,
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
