"""What a function promises. Header comments, dispatch, test inputs and static checks all derive from this."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Identifier = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=100)]

# The only ways in which a function's timing may depend on its inputs.
TimingException = Literal[
    "public-data", "rejection-pattern", "key-generation-refill", "not-constant-time",
    "rejection-loop", "floating-point", "rans",
]  # fmt: skip


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")


class Parameter(Record):
    name: Identifier
    kind: Literal[
        "coeffs",
        "samples",
        "transformed",
        "residues",
        "unsigned",
        "reals",
        "length",
        "bytes",
        "work",
        "key",
        "state",
        "streams",
        "rows",
        "count",
        "rng",
        "context",
        "int32",
    ]
    access: Literal["in", "out", "inout"] = "in"
    size: int = Field(default=0, ge=0, le=1 << 31)  # bytes; for a count, its largest value, or 0 for no limit
    repeated: bool = False  # the buffer holds `size` bytes for each of `count` items
    length: str = ""  # which count that is, where there are several
    pointers: int = Field(default=0, ge=0, le=8)  # the argument is an array of so many pointers to such buffers
    type_name: str = Field(default="", pattern=r"^\w*$")  # of a state or a key, less the prefix
    item_bytes: Literal[2, 4] = 2  # of coefficients, residues, samples and unsigned numbers
    takes: str = ""  # the names of the value ranges on entry and on return; each target gives their bounds
    gives: str = ""
    takes_order: Literal["standard", "target"] = "standard"
    gives_order: Literal["standard", "target"] = "standard"
    secret: bool = True
    meaning: str = ""  # in words, where the rest does not say it

    @property
    def is_buffer(self) -> bool:
        return self.kind not in ("count", "int32", "rng")

    @property
    def is_aligned(self) -> bool:
        return self.is_buffer and (self.kind not in ("bytes", "samples", "context") or self.pointers > 0)

    @property
    def opaque_type(self) -> str:
        """The name, less the prefix, of a type that only the bundle looks into; empty for any other parameter."""
        return (self.type_name or self.kind) if self.kind in ("key", "state", "transformed") else ""

    def bytes_for(self, count: int) -> int:
        return self.size * count if self.repeated else self.size


def buffer(name: str, size: int, access: str = "in", kind: str = "bytes", **more: Any) -> Parameter:
    return Parameter.model_validate({"name": name, "kind": kind, "access": access, "size": size, **more})


def coefficients(name: str, n: int, item_bytes: int, takes: str = "", gives: str = "", **more: Any) -> Parameter:
    access = "inout" if takes and gives else "in" if takes else "out"
    return buffer(name, n * item_bytes, access, "coeffs", item_bytes=item_bytes, takes=takes, gives=gives, **more)


def count(name: str, most: int = 0) -> Parameter:
    return Parameter(name=name, kind="count", size=most, secret=False)


class Call(Record):
    function: Identifier
    arguments: tuple[str, ...]  # the caller's parameters, each with `+BYTES` if the callee gets a later part


class Contract(Record):
    name: Identifier
    summary: str
    parameters: tuple[Parameter, ...]
    returns: Literal["void", "int", "size_t", "uint64_t"] = "void"
    may_alias: tuple[tuple[str, str], ...] = ()  # pairs that may be the very same buffer; nothing else may overlap
    timing_exceptions: tuple[TimingException, ...] = ()
    public: bool = True
    calls: tuple[Call, ...] = ()  # if any, the function is C glue that makes these calls on its own target
    wiped_by_caller: bool = False  # a C kernel leaves wiping its stack to the glue that calls it
    is_logic: bool = False  # a kernel has long bodies of few values, so its frame in C is small
    templated: bool = False  # the function is C glue from its family's template
    clears_registers: bool = False  # no secret stays in a register when it returns
    form_of: str = ""  # the plain function whose work it does in another way, or in part
    condition: str = Field(default="", pattern=r"^[A-Z_]*$")  # it exists only under this macro, which needs doubles

    @property
    def is_glue(self) -> bool:
        return self.templated or bool(self.calls)

    @property
    def has_secrets(self) -> bool:
        return any(parameter.secret for parameter in self.parameters)

    @property
    def counts(self) -> range:
        """Every value of the count parameter, or just 1 where there is none."""
        return next((range(p.size + 1) for p in self.parameters if p.kind == "count"), range(1, 2))

    def count_of(self, repeated: Parameter) -> str:
        return repeated.length or next(each.name for each in self.parameters if each.kind == "count")

    @property
    def work_bytes(self) -> int:
        """Of the work area that the caller lends it."""
        return sum(each.size for each in self.parameters if each.kind == "work")

    def parameter(self, name: str) -> Parameter:
        return next(parameter for parameter in self.parameters if parameter.name == name)


def internal(name: str, summary: str, *parameters: Parameter, **more: Any) -> Contract:
    """A kernel that only templated glue calls."""
    return Contract(name=name, summary=summary, parameters=parameters, public=False, wiped_by_caller=True, **more)


def entry_point(name: str, summary: str, *parameters: Parameter, **more: Any) -> Contract:
    """A scheme's or a cipher's function. If it handles a secret, it leaves none in a register."""
    clears = any(parameter.secret for parameter in parameters)
    return templated(name, summary, *parameters, clears_registers=clears, **more)


def templated(name: str, summary: str, *parameters: Parameter, **more: Any) -> Contract:
    return Contract(name=name, summary=summary, parameters=parameters, templated=True, **more)
