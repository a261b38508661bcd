"""Every flag: what it means, what to do about it, and the verdict that it gives."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

# `ok` says nothing against the scan. `minor` puts one trait in doubt, and is common on sound
# scans. `check` puts the whole row in doubt.
Severity = Literal["ok", "minor", "check"]

LOW_CONFIDENCE = 0.9

_ALONG_MAIN_STEM = (
    "main_stem_length_mm",
    "node_count",
    "internode_length_mm",
    "branch_count",
    "primary_branch_count",
)
_CORRECT_STEM = "Look at the stem in the picture. If its labels are wrong, correct them."
_SCAN_CLOSER = "Scan from closer, or export the cloud with more points."
_SCAN_AROUND = "If you need this value, scan the plant again from more sides."
_SPLIT_ORGANS = "Look at it in the picture. If it is two organs, give each its own `instance`."


@dataclass(frozen=True)
class Flag:
    """The report and the trait dictionary show both texts, so they are written for breeders."""

    name: str
    severity: Severity
    meaning: str
    remedy: str
    doubts: tuple[str, ...] = ()  # the columns of `plants.csv` that a minor flag puts in doubt


def _by_name(*flags: Flag) -> dict[str, Flag]:
    return {flag.name: flag for flag in flags}


PLANT_FLAGS = _by_name(
    # The scan
    Flag(
        "up_doubtful",
        "check",
        "The up direction is a guess.",
        "Look at the picture. If the plant is not upright, give `up` in the sample sheet.",
    ),
    Flag(
        "several_plants",
        "check",
        "The scan seems to hold several plants, which were measured as one.",
        "Give each plant its own row in the sample sheet, with a `crop_box`.",
    ),
    Flag(
        "base_unseen",
        "minor",
        "The base of the stem is hidden, so heights may be wrong.",
        "Give the hidden length of stem as `base_offset_mm` in the sample sheet, or clear the "
        "base and scan again.",
        doubts=("plant_height_mm", "main_stem_length_mm", "lowest_pod_height_mm"),
    ),
    Flag(
        "no_pot_rim",
        "check",
        "No round pot rim was found, so the pot's diameter gives no scale.",
        "Give `unit` or `scale` in the sample sheet, or scan again with the whole rim in view.",
    ),
    Flag(
        "no_scale",
        "ok",
        "The scan's unit is unknown, so only counts and angles are given.",
        "To get sizes, give `unit`, `scale` or `pot_diameter_mm` in the sample sheet.",
    ),
    Flag(
        "likely_wrong_unit",
        "check",
        "The plant is far too short or too tall for this crop, so the scale is probably wrong.",
        "Check the unit, the scale or the pot diameter that you gave.",
    ),
    Flag(
        "sparse_scan",
        "check",
        "The points are spread very unevenly, like the tie points of a photo program.",
        "Export the dense cloud from that program.",
    ),
    Flag(
        "coarse_coordinates",
        "check",
        "The file's coordinates are rounded too coarsely for this plant, so its traits may be "
        "wrong.",
        "Export it again from the program that made it: with the origin near the plant, as PLY "
        "with doubles, as LAS with a scale of 0.0001 m, or as text with more decimals.",
    ),
    Flag(
        "flat_plant",
        "check",
        "The plant's points lie in one plane, so hull volume and canopy width are missing.",
        "Check that the file is a 3D scan, and that the crop box holds the whole plant.",
    ),
    # Its labels
    Flag(
        "unfamiliar_scan",
        "check",
        "The scan is unlike those that the model was trained on, so its labels may be wrong.",
        "Check that you chose the model for this crop. Look at the picture, and correct wrong "
        "labels.",
    ),
    Flag(
        "low_confidence",
        "check",
        f"The model is not sure of its labels: `confidence` is under {LOW_CONFIDENCE}.",
        "Look at the picture, and correct wrong labels. If many scans have this flag, train the "
        "model on some of your own plants.",
    ),
    Flag(
        "no_plant",
        "check",
        "Fewer than ten points are labelled as plant, so nothing was measured.",
        "Check that the scan and its crop box hold a plant, and that it is not labelled as "
        "background.",
    ),
    Flag(
        "partly_labelled",
        "minor",
        "Over 2% of the points have no class. They are left out of every trait.",
        "Label these points, if they are part of the plant.",
        doubts=("leaf_area_mm2",),
    ),
    Flag(
        "far_points",
        "minor",
        "Some points are labelled as plant, but lie far from it. They are left out of its height, "
        "width and hull.",
        "Look at the picture. If they are not part of the plant, label them as background. If "
        "they are, scan it again without the gap.",
        doubts=("plant_height_mm", "canopy_width_mm", "hull_volume_mm3"),
    ),
    Flag(
        "unlabelled_parts",
        "check",
        "Whole parts of the scan have no class, so only single organs are measured.",
        "Label these parts. If they are not part of the plant, label them as background.",
    ),
    Flag(
        "uncounted_classes",
        "ok",
        "One class of the labels mixes two kinds of organ, so their counts are empty.",
        "Nothing, unless you need that count. Then use a model or labels that tell them apart.",
    ),
    Flag(
        "ungrouped_points",
        "check",
        "Many points of one class belong to no single organ, so its count may be too low. If no "
        "point belongs to an organ, the count is empty.",
        "Give each of these organs its own `instance` in the cloud.",
    ),
    # Its organs
    Flag(
        "poor_organ_fits",
        "minor",
        "Many leaves or pods have an unexpected shape. Such pods are left out of the means, which "
        "are empty if too few pods remain.",
        "Look at the organs with `poor_fit` in `organs.csv`.",
    ),
    Flag(
        "outsize_organs",
        "minor",
        "Some organs are far larger than the others. Each may be two, so a count may be too low.",
        "Look at the organs with `outsize` in `organs.csv`.",
    ),
    Flag(
        "sparse_organs",
        "minor",
        "Many organs have too few points to measure. They are still counted, and have "
        "`few_points` in `organs.csv`.",
        _SCAN_CLOSER,
    ),
    # Its stem
    Flag(
        "no_stem",
        "check",
        "No point is labelled as stem, so the stem's traits are missing.",
        _CORRECT_STEM,
    ),
    Flag(
        "too_few_stem_points",
        "check",
        "The stem has too few points to follow, so its traits are missing.",
        _SCAN_CLOSER,
    ),
    Flag(
        "stem_not_traced",
        "check",
        "The points that are labelled as stem are not shaped like a stem, so its traits are "
        "missing.",
        _CORRECT_STEM,
    ),
    Flag(
        "no_stem_base",
        "check",
        "The stem could not be followed, so heights start at the plant's lowest point.",
        "Check in the picture that the lowest point is the base of the stem. If it is not, "
        "correct the stem's labels or scan again.",
    ),
    Flag(
        "stem_gaps",
        "minor",
        "Long parts of the main stem are missing from the scan, or from your class 2. So its "
        "length and nodes are less certain.",
        "Give class 2 to the whole main stem. If it has gaps, scan the plant from more sides.",
        doubts=("node_count", "internode_length_mm"),
    ),
    Flag(
        "short_main_stem_labels",
        "minor",
        "The points of class 2 end well below the stem's tip. The stem was measured only that far.",
        "If the main stem goes on, give class 2 to all its points. Or give class 2 to no point, to "
        "have it found for you.",
        doubts=_ALONG_MAIN_STEM,
    ),
    Flag(
        "stray_main_stem_labels",
        "minor",
        "Many points of class 2 do not lie on one stem, so a branch may have been measured as "
        "the main stem.",
        "Give class 1 to branches and stalks. Keep class 2 for the main stem.",
        doubts=_ALONG_MAIN_STEM,
    ),
    Flag(
        "stem_in_pieces",
        "minor",
        "Many stem points could not be joined to the main stem, so branches may be missing.",
        f"{_CORRECT_STEM} If the scan has gaps, scan again from more sides.",
        doubts=("branch_count", "primary_branch_count"),
    ),
    Flag(
        "sparse_stem",
        "minor",
        "The points are too far apart to show the nodes, or the branches, so those are empty.",
        _SCAN_CLOSER,
        doubts=("main_stem_length_mm", "branch_count", "primary_branch_count"),
    ),
    Flag(
        "unclear_nodes",
        "minor",
        "Many nodes bear nothing, and the scan is too rough to show their swellings. So nodes and "
        "internodes are empty.",
        "If you need them, scan the stem from closer, in still air.",
    ),
    Flag(
        "no_nodes",
        "minor",
        "No node was found on the main stem, so nodes and internodes are missing.",
        "Look at the picture. If the organs on the stem have wrong labels, correct them.",
    ),
    Flag(
        "no_stem_diameter",
        "minor",
        "Stem diameter is missing: the lowest 10 mm of the stem are hidden or have too few points.",
        "Clear the base of the stem, and scan it again from closer.",
    ),
    Flag(
        "poor_stem_fit",
        "minor",
        "Stem diameter is doubtful: the base of the stem is rough, or was seen from one side only.",
        "Clear the base of the stem, and scan it again from all sides.",
        doubts=("stem_diameter_mm",),
    ),
    # Its row in the results folder
    Flag(
        "corrected",
        "ok",
        "A person changed some of its labels, and it was measured with those.",
        "Nothing.",
    ),
    Flag(
        "reviewed",
        "ok",
        "`clouds/samples.csv` marks its cloud as reviewed, so its labels are kept.",
        "Nothing.",
    ),
    Flag(
        "earlier_settings",
        "minor",
        "An earlier run made this row, with another model, method or version.",
        "To measure it like the others, run the command again with this scan among the inputs.",
    ),
    Flag(
        "duplicate_scan",
        "check",
        "Another row has the same scan, so this plant may be counted twice.",
        "Check the files. If one is a copy, remove it from the inputs. If the row has a "
        "`message`, follow it.",
    ),
    Flag(
        "edit_not_used",
        "check",
        "Something that you typed or saved for this plant is not used.",
        "Read the row's `message`, which says what and why. Fix that, and run the command again.",
    ),
    Flag(
        "update_failed",
        "check",
        "The plant could not be measured again, so the row shows its earlier result.",
        "Read the row's `message`, which says why. Fix that, and run the command again.",
    ),
    Flag(
        "scan_missing",
        "minor",
        "The scan's file is gone, so the row shows the result of an earlier run.",
        "Nothing, if you removed the file on purpose. Otherwise, correct its path in the sample "
        "sheet.",
    ),
    Flag(
        "scan_changed",
        "check",
        "The scan has changed since its cloud was corrected or reviewed.",
        "To label the new scan, delete its cloud in `clouds/` and run the command again. This "
        "discards the corrections.",
    ),
)

ORGAN_FLAGS = _by_name(
    Flag(
        "few_points",
        "minor",
        "It has too few points to measure. A leaf needs 8, a boll 20 and a pod 30. Counting a "
        "pod's seeds needs 100.",
        _SCAN_CLOSER,
    ),
    Flag(
        "poor_fit",
        "minor",
        "It is not shaped like one such organ. Often two organs were taken for one. Such a pod "
        "is left out of the plant's means.",
        _SPLIT_ORGANS,
    ),
    Flag(
        "outsize",
        "minor",
        "It is far larger than the plant's other organs of this kind. Often two organs were taken "
        "for one. Such a pod is left out of the plant's means.",
        _SPLIT_ORGANS,
    ),
    Flag(
        "stray_points",
        "minor",
        "Over 2% of its points lie apart from it, and were left out.",
        "Nothing, unless its size looks wrong. Then correct the labels of these points.",
    ),
    Flag(
        "end_hidden",
        "minor",
        "One end of the pod is not in the scan, so its length is an estimate.",
        _SCAN_AROUND,
    ),
    Flag(
        "edge_hidden",
        "minor",
        "One of the pod's two narrow edges is not in the scan, so its width is an estimate.",
        _SCAN_AROUND,
    ),
    Flag(
        "mostly_hidden",
        "minor",
        "Too little of the boll is in the scan, so its size is missing.",
        _SCAN_AROUND,
    ),
    Flag(
        "in_pieces",
        "minor",
        "The pod's surface has a gap, so the method `shortest_path` cannot measure across it.",
        "Use the default method, or scan the plant again from more sides.",
    ),
)

SERIES_FLAGS = _by_name(
    Flag(
        "failed_scan",
        "minor",
        "One of the plant's scans failed, and was left out.",
        "Read that scan's `message` in `plants.csv`.",
    ),
    Flag(
        "repeated_date",
        "minor",
        "The plant has several scans on one date. Their median is used, or the lower of two.",
        "Nothing, if you scanned it twice. Otherwise, check `plant` and `date` in the sample "
        "sheet.",
    ),
    Flag(
        "too_few_scans",
        "minor",
        "Fewer than two dates have a usable scan, so growth is not measured.",
        "Add a scan from another date, or fix the scans that failed.",
    ),
    Flag(
        "long_gap",
        "minor",
        "Two scans are over 14 days apart. In that time, a bud can appear and fall unseen.",
        "Add any scans that you have from that time. In the next season, scan more often.",
    ),
    Flag(
        "shrinking_plant",
        "minor",
        "Height or main-stem length fell by over 10%.",
        "Check the scale, `plant` and `date` of each of its scans.",
    ),
    Flag(
        "season_unfinished",
        "minor",
        "The last scan has buds, or has no bolls, so there is no shedding rate yet.",
        "Scan the plant again when it has bolls and no more buds.",
    ),
    Flag(
        "season_started_late",
        "minor",
        "Every scan has mostly bolls. Buds and flowers fell before the first one, so there is no "
        "shedding rate.",
        "Add a scan from before the end of flowering. In the next season, start earlier.",
    ),
    Flag(
        "fruit_uncounted",
        "minor",
        "On some date, buds, flowers and bolls could not all be counted. The peak may have been "
        "missed, or the last scan may hide buds, and then the shedding rate is wrong.",
        "Read that scan's flags in `plants.csv`.",
    ),
    Flag(
        "peak_on_one_date",
        "minor",
        "Only one date shows the highest count of buds, flowers and bolls.",
        "Look at that date's picture, and correct anything that is wrongly labelled as a bud.",
    ),
    Flag(
        "peak_spike_ignored",
        "minor",
        "The highest count of buds, flowers and bolls looked like a mistake, so the next highest "
        "was used.",
        "Look at that date's picture. If its count is right, the shedding rate is too low.",
    ),
)


def uncertain(column: str) -> str:
    """The flag that puts one column of `plants.csv` in doubt."""
    return f"uncertain_{column}"


def needs_points(count: float) -> str:
    """The flag of a scan with too few points on the plant. It rounds up, to 1, 2 or 5 and zeros."""
    power = 10 ** math.floor(math.log10(max(count, 1)))
    return f"needs_{next(step * power for step in (1, 2, 5, 10) if step * power >= count)}_points"


def _uncertain_flag(column: str) -> Flag:
    return Flag(
        uncertain(column),
        "minor",
        f"In a scan like this one, `{column}` is often off by over 5%, or by over one if it is a "
        "count. The points are too few, the organs are crowded or hidden, or several samples of "
        "the scan disagree.",
        "Check this value in the picture, and correct wrong labels. Or scan the plant again, from "
        "closer and from more sides.",
        doubts=(column,),
    )


def _needs_points_flag(count: str) -> Flag:
    return Flag(
        f"needs_{count}_points",
        "minor",
        "The points are too far apart to show some organs or nodes, so their traits are empty.",
        f"Scan from closer, or export the cloud with more points: at least {count} on the plant.",
    )


_NEEDS_POINTS = re.compile(r"needs_(\d+)_points")
# These stand for a flag of each column, and of each number.
PLANT_FLAG_FORMS = _by_name(_uncertain_flag("COLUMN"), _needs_points_flag("N"))


def plant_flag(name: str) -> Flag:
    """A results folder may hold a flag of another version. It is taken to be serious."""
    if match := re.fullmatch(uncertain(r"(\w+)"), name):
        return _uncertain_flag(match[1])
    if match := _NEEDS_POINTS.fullmatch(name):
        return _needs_points_flag(match[1])
    return PLANT_FLAGS.get(name) or Flag(
        name, "check", "Another version of phenojax raised this flag.", "Look at the picture."
    )


def with_one_need(flags: list[str]) -> list[str]:
    """Of the `needs_N_points` flags, only the largest stays: that many points show everything."""
    needs = {flag: int(match[1]) for flag in flags if (match := _NEEDS_POINTS.fullmatch(flag))}
    return [flag for flag in flags if flag not in needs or needs[flag] == max(needs.values())]


def in_doubt(column: str, flags: Iterable[str]) -> bool:
    """Whether a row's flags put this column in doubt, by its name or with the whole row."""
    return any(f.severity == "check" or column in f.doubts for f in map(plant_flag, flags))
