"""The models that `--model` knows by name."""

from dwsi_ppl.models import detm, hdp, neo, onset, scan
from dwsi_ppl.models.contract import Model

MODELS = {
    "onset": Model.of(onset),
    "hdp": Model.of(hdp),
    "neo": Model.of(neo),
    "scan": Model.of(scan),
    "detm": Model.of(detm),
    "detm-paper": Model.of(detm.PAPER),
}
