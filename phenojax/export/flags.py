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
    "corrected": "A person changed some of its labels, and it was measured with those.",
    "reviewed": "`clouds/samples.csv` marks its cloud as reviewed, so its labels stay.",
    "edit_not_used": "Something that was typed or saved for this plant is not used. The message "
    "says what, and why.",
    "update_failed": "The plant could not be measured again, so its earlier result stands. The "
    "message says why.",
    "scan_missing": "The scan's file is gone. The row is that of an earlier run.",
    "scan_changed": "The scan has changed since its cloud was corrected or reviewed. Delete the "
    "cloud to label the new scan.",
}
MEANINGS = SCENE_FLAGS | PLANT_FLAGS | RUN_FLAGS
