"""What the flags that come with measurements mean."""

PLANT_FLAGS = {
    "no_scale": "The scan's unit is unknown, so only counts and angles are given.",
    "no_plant": "Fewer than ten points are labelled as plant.",
    "partly_labelled": "Over 2% of the points have no class. They are left out of every trait.",
    "unlabelled_parts": "Whole parts of the scan have no class, so only single organs are "
    "measured. Label them, as background if they are no part of the plant.",
    "uncounted_classes": "The labels lack a counted class or merge it with another. Its count is "
    "empty.",
    "ungrouped_points": "Much of a counted class belongs to no organ. If all of it, the count is "
    "empty.",
    "poor_organ_fits": "Some organs are flagged `poor_fit` or `mostly_hidden`.",
    "outsize_organs": "Some organs are flagged `outsize`, so a count may be too low.",
    "sparse_organs": "Some organs are flagged `few_points`.",
    "flat_plant": "The points span no volume, so there is no hull and no canopy width.",
    "no_stem_base": "No stem was traced. Heights start at the plant's lowest point.",
    "no_stem": "No point is labelled as stem.",
    "too_few_stem_points": "The stem has too few points to trace.",
    "stem_not_traced": "The stem's points form no slender axis.",
    "stem_gaps": "Much of the main stem was traced across gaps.",
    "stem_in_pieces": "Much of the stem class could not be joined to the main stem.",
    "sparse_stem": "The points are too far apart to resolve short internodes and small branches.",
    "no_nodes": "Nothing was found that the main stem bears.",
    "no_stem_diameter": "The lowest 10 mm show no circle.",
    "poor_stem_fit": "The circle fitted for the stem diameter has a short arc or a large residual.",
}

ORGAN_FLAGS = {
    "few_points": "Too few points for its size (leaf 8, boll 20, pod 30) or its seeds (100).",
    "poor_fit": "The points are not shaped like one such organ; often two are merged. Such a pod "
    "is left out of the plant's means, unless most of its pods are.",
    "outsize": "Far larger than the plant's other organs of its class; often two are merged.",
    "stray_points": "Over 2% of its points lay apart from it, and were left out.",
    "end_hidden": "A pod's end is not in the scan, so its length is extrapolated.",
    "edge_hidden": "One of a pod's two narrow edges is not in the scan, so its width is "
    "extrapolated.",
    "mostly_hidden": "Too little of a boll is seen to measure it.",
    "in_pieces": "No path over the pod's surface joins the two points that `shortest_path` needs.",
}

SERIES_FLAGS = {
    "failed_scan": "A scan failed and was left out.",
    "repeated_date": "A date has several scans. Their median is used, the lower of two.",
    "too_few_scans": "Fewer than two dates have a usable scan.",
    "long_gap": "Over 14 days lie between two scans, in which buds can come and go unseen.",
    "shrinking_plant": "Height or main-stem length fell by over 10%. Check scales and plant names.",
    "season_unfinished": "The last scan has buds, or no bolls, so there is no shedding rate yet.",
    "peak_on_one_date": "One date alone shows the peak count. Check that scan for false buds.",
    "peak_spike_ignored": "The highest count looked like a false bud, and the next was used.",
}
