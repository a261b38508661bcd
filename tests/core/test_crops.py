from phenojax.core.classes import CLASS_NAMES
from phenojax.core.crops import CROPS, ontology_ids
from phenojax.simulation import STAGES
from phenojax.traits import PLANT_COLUMNS


def test_crops_name_only_classes_and_columns_that_exist():
    for crop in CROPS.values():
        assert crop.organs <= set(CLASS_NAMES)
        assert {*crop.counts, *crop.ontology_ids} <= set(PLANT_COLUMNS)


def test_every_crop_can_be_simulated():
    assert STAGES.keys() >= CROPS.keys()


def test_an_unknown_crop_gets_the_ids_of_all():
    assert ontology_ids("pod_count", "cotton") == []
    assert ontology_ids("plant_height_mm", "any") == ["CO_336:0000027", "CO_358:0000032"]
