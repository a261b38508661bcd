"""What each flag in `plants.csv` means."""

from phenojax.scene import FLAGS as SCENE_FLAGS
from phenojax.traits.flags import PLANT_FLAGS

LOW_CONFIDENCE = 0.9
RUN_FLAGS = {
    "unfamiliar_scan": "The scan is unlike those that the model was trained on. Check its picture.",
    "low_confidence": f"The model's mean confidence in its labels is under {LOW_CONFIDENCE}.",
    "earlier_settings": "An earlier run made this row, with another model, method or version.",
    "likely_wrong_unit": "The plant's height is far outside the crop's. Check the unit or scale.",
    "duplicate_scan": "An earlier row has a file with the same bytes.",
    "corrected": "Its cloud in `clouds/` was edited, and was measured as it is.",
    "reviewed": "`clouds/samples.csv` marks its cloud as reviewed, so it was measured as it is.",
    "scan_missing": "The scan's file is gone. The row is that of an earlier run.",
    "scan_changed": "The scan has changed since its cloud was corrected or reviewed. Delete the "
    "cloud to label the new scan.",
}
MEANINGS = SCENE_FLAGS | PLANT_FLAGS | RUN_FLAGS
