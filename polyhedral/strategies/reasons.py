"""Why a schedule is as it is, for the report."""

from __future__ import annotations

import math

from mdhcc.polyhedral.schedule import Schedule
from mdhcc.polyhedral.strategies.profile import Profile


def why(profile: Profile, schedule: Schedule) -> str:
    reasons = []
    if schedule.parallel and schedule.parallel[0] in profile.reduced:
        reasons.append(f"threads share the reduction over {schedule.parallel[0]}, and their results merge in order")
    elif schedule.parallel:
        reasons.append(f"threads share the independent iterations of {', '.join(schedule.parallel)}")
    if vector := schedule.vector:
        arrays = dict.fromkeys(str(a.element.array) for a in profile.accesses if a.is_contiguous(profile.loops[vector]))
        along = (
            f", along which {' and '.join(arrays)} {'are' if len(arrays) > 1 else 'is'} contiguous" if arrays else ""
        )
        reasons.append(f"{profile.lanes[vector]} lanes run over {vector}{along}")
    if schedule.unrolled:
        copies = math.prod(count for _, count in schedule.unrolled)
        reasons.append(f"{copies} copies of the body share loads and overlap their waits")
    if tiled := [level.loop for level in schedule.levels if level.tile]:
        reasons.append(f"tiles of {', '.join(tiled)} keep what is reused in cache")
    if schedule.packs:
        reasons.append(f"the packed copy of {' and '.join(pack.array for pack in schedule.packs)} is read in order")
    if schedule.prefetches:
        reasons.append("prefetches run ahead, where the processor's own would lose track")
    return "; ".join(reasons) or "nothing pays for its overhead at this level"
