"""One nest under one schedule, as loops of the IR."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mdhcc.backends.lowering.carry import Carry, axes_of
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.jam import may_repeat
from mdhcc.backends.lowering.lane_sums import LaneSums
from mdhcc.backends.lowering.packs import pack
from mdhcc.backends.lowering.partials import Partials
from mdhcc.backends.lowering.registers import Promotion, promotions
from mdhcc.backends.lowering.space import Space, Window
from mdhcc.backends.lowering.strips import Edge, Strip, strip_loop
from mdhcc.backends.lowering.threads import Cut, Grid
from mdhcc.polyhedral.accumulations import Accumulation, accumulations, splits
from mdhcc.polyhedral.lockstep import Whole, lane_count
from mdhcc.polyhedral.model.dataflow import statements
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Expr, Op, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import Block, Combine, For, If
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.operands import Operand, packable, slides
from mdhcc.polyhedral.schedule import Level, Schedule
