"""A network that was exported to ONNX. It runs on the CPU."""

from pathlib import Path

import numpy as np

from dwsi_ppl.threads import cores

_BATCH_TOKENS = 256  # larger batches outgrow the processor's cache, and are slower


class OnnxNetwork:
    """It takes no padding, so a text's states depend on no other text."""

    most_tokens = 512

    def __init__(self, path: Path) -> None:
        import onnxruntime  # It is slow to import.

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch per core is faster, and no thread spins
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.threads = cores()
        self.gives_logits = "logits" in self._session.get_outputs()[0].name

    def shape(self, length: int) -> tuple[int, int]:
        return max(1, _BATCH_TOKENS // max(1, length)), length

    def states(self, batch: list[list[int]]) -> list[np.ndarray]:
        """Each text's [tokens, width], or its [width] if the network pools them itself."""
        ids = np.array(batch, np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        inputs = {
            port.name: offered[port.name].astype(np.int32 if "int32" in port.type else np.int64)
            for port in self._session.get_inputs()
        }
        return list(self._session.run(None, inputs)[0].astype(np.float32))
