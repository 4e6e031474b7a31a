"""The models that `--model` knows by name."""

from dwsi_ppl.models import detm, hdp, neo, onset, scan
from dwsi_ppl.models.contract import ModelFile

MODELS = {
    "onset": ModelFile.of(onset),
    "hdp": ModelFile.of(hdp),
    "neo": ModelFile.of(neo),
    "scan": ModelFile.of(scan),
    "detm": ModelFile.of(detm),
    "detm-paper": ModelFile.of(detm.PAPER),
}
