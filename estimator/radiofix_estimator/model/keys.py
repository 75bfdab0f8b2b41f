"""The keys of a model file. Changing one takes a new VERSION, and a step in migrations/model.py."""

from radiofix_estimator.constants import Fusion, Likelihood, RangeLikelihood, RoomParameters
from radiofix_estimator.core import Places, Scans
from radiofix_estimator.core.posterior import PosteriorParameters
from radiofix_estimator.methods import auto, histogram, kernel, knn, mlp, nearest, propagation, svr
from radiofix_estimator.methods.auto.database import FingerprintDatabase
from radiofix_estimator.methods.auto.kernel_regression import Features, KernelRegression
from radiofix_estimator.methods.auto.rooms import RoomModel
from radiofix_estimator.methods.auto.rooms.fingerprints import RoomFingerprints
from radiofix_estimator.methods.auto.rooms.receivers import ReceiverRooms
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.propagation.path_loss import PathLoss
from radiofix_estimator.model.calibration import Radius
from radiofix_estimator.model.outside import OutsideTest
from radiofix_estimator.model.provenance import Provenance
from radiofix_estimator.model.ranging import Ranging
from radiofix_estimator.model.repairs import Repairs
from radiofix_estimator.radio_map.blocks import Blocks
from radiofix_estimator.radio_map.likelihood import RadioMap
from radiofix_estimator.radio_map.radios import Radios
from radiofix_estimator.ranging.range_map import Anchors, RangeMap

FORMAT, VERSION = "radiofix model", 6

# Each word is `key=attribute`, or just the key while the attribute has the same name.
MODEL_KEYS = """kind method estimator=fitted transmitters floors rooms summary radius outside
    locates_empty_scans tracking provenance repairs ranging"""
KEYS: dict[type, str] = {
    Places: "xy floor room floors rooms",
    Scans: "transmitters starts columns rssi=levels xy floor room time device",
    PosteriorParameters: """max_places max_distance median_steps median_smoothing median_resolution
        other_floors spread_temperature""",
    Radius: "slope intercept usual_doubt min_heard max_widening min_radius unsurveyed_doubt",
    OutsideTest: "mean_heard threshold likely_probability rssi_tolerance enough min_agreement",
    Provenance: "digests xy floor room",
    Repairs: "surveyed gain vanished former declared translations",
    Ranging: "map slope min_radius rangers",
    RangeMap: "anchors cells log_prior widths storey blocks correction variance likelihood",
    Anchors: "ids xy bias scale sigma height height_doubt log_chance",
    RangeLikelihood: """grades grade_chances offset degrees_of_freedom blocked excess short
        rssi_width other_floor blocks candidates steps max_ranges misfit""",
    auto.Auto: "database fusion point posterior=parameters",
    FingerprintDatabase: """cells=places log_prior spacing radios radio_map regression
        block_count candidate_count offset_dead_zone""",
    Fusion: """temperature regression_exponent bandwidth min_weight close_match
        few_radios variance_doubt distance_doubt scatter_doubt""",
    Radios: "of_transmitter learnt learnt_weight",
    RadioMap: "blocks detection_probability rssi faint_rssi variance likelihood",
    Blocks: "pairs radios count size",
    Likelihood: """noise uncertainty degrees_of_freedom detection_weight min_probability
        tempering_exponent offset_pseudo_count offset_threshold loud_offset loud_weight
        max_residual""",
    KernelRegression: "features fingerprints decay ridge",
    Features: "min_rssi exponent",
    RoomModel: "rooms=places fingerprints parameters=params",
    ReceiverRooms: """rooms=places surveyed parameters=params handicap max_lead guessed
        guess_parameters=guess_params guessed_room""",
    RoomFingerprints: "detection_probability rssi weight sensitivity median",
    RoomParameters: """components shrinkage prior_exponent noise near near_noise degrees_of_freedom
        fade min_detection max_detection independent tempering_exponent detection_exponent alike
        alike_sigma offset_mean offset_sigma candidates""",
    Fingerprints: "scans unheard_rssi=unheard",
    nearest.Nearest: "fingerprints",
    knn.Knn: "fingerprints k posterior=parameters",
    kernel.Kernel: "fingerprints sigma grouped point posterior=parameters",
    histogram.Histogram: "fingerprints bins smoothing_mass=mass point posterior=parameters",
    mlp.Mlp: """fingerprints=examples min_scale hidden_weights hidden_biases output_weights
        output_biases""",
    svr.Svr: "fingerprints=examples min_scale gamma weights biases",
    propagation.Propagation: """path_loss cells sensitivity noise point offset_sigma max_deficit
        miss_rate min_probability posterior=parameters""",
    PathLoss: "law xy slope power height",
}
