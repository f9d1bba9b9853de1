"""A kernel for each form. A thread finds its sources at `in`, and leaves its results at `out`."""

import dataclasses
import re

from instructions.inputs import bits_of

BLOCK = 64
TYPE = re.compile(r"pred|[bus](8|16|32|64)|(b?f(16|32|64)|e4m3|e5m2)(x2)?")

HEADER = f"""
.version 8.1
.target sm_90
.address_size 64
.const .align 16 .b8 table[64] = {{{", ".join(str(i * 37 % 256) for i in range(64))}}};
.func (.param .align 16 .b8 result[16]) same(.param .align 16 .b8 given[16]) {{
    .reg .b64 low, high;
    ld.param.v2.b64 {{low, high}}, [given]; st.param.v2.b64 [result], {{low, high}}; ret;
}}
"""

# Each thread has 16 bytes in every space, at `at_SPACE`. Its sources are in w0 to w3 as 64 bits,
# and again in r, h and p as 32, 16 and 1; W, R, H and P are for results.
PROLOGUE = f"""(.param .u64 inputs, .param .u64 outputs) {{
    .reg .b64 in, out, w<4>, W<4>, step, at_global, at_shared, at_local, at_const, at;
    .reg .b32 thread, number, r<4>, R<4>; .reg .b16 h<4>, H<4>; .reg .pred p<4>, P<4>;
    .shared .align 16 .b8 common[{16 * BLOCK}]; .local .align 16 .b8 own[16];
    mov.u32 thread, %tid.x; mov.u32 number, %ctaid.x; mad.lo.u32 number, number, {BLOCK}, thread;
    ld.param.u64 in, [inputs]; mad.wide.u32 in, number, 32, in;
    ld.param.u64 out, [outputs]; mad.wide.u32 out, number, 32, out;
    mov.u64 at_shared, common; mad.wide.u32 at_shared, thread, 16, at_shared;
    mov.u64 at_local, own; add.u64 at_global, out, 16; mov.u64 at, at_global;
    mov.u64 at_const, table; and.b32 number, thread, 3; mad.wide.u32 at_const, number, 16, at_const;
""" + "".join(
    f"ld.global.u64 w{i}, [in+{8 * i}]; cvt.u32.u64 r{i}, w{i}; cvt.u16.u64 h{i}, w{i};"
    f"setp.ne.u64 p{i}, w{i}, 0;\n"
    for i in range(4)
)


@dataclasses.dataclass
class Trial:
    name: str
    body: str
    sources: tuple = ("b64", "b64")  # their types

    def kernel(self, name):
        return f".visible .entry {name}{PROLOGUE}{self.body}\nret;\n}}\n"


def types_in(form):
    return [word for word in form.split(".") if TYPE.fullmatch(word)]


def register(kind, number):
    return {1: "p", 8: "h", 16: "h", 32: "r", 64: "w"}[bits_of(kind)] + str(number)


def keep(*registers):
    widen = {"P": "selp.u64 step, 1, 0, {};", "H": "cvt.u64.u16 step, {};"}
    widen |= {"R": "cvt.u64.u32 step, {};", "W": "mov.b64 step, {};"}
    return "".join(
        f"{widen[name[0]].format(name)} st.global.u64 [out+{8 * slot}], step;"
        for slot, name in enumerate(registers)
    )


def computed(form, operands, second=""):
    first, last = types_in(form)[0], types_in(form)[-1]
    wide = f"b{2 * bits_of(first)}"
    kinds = {"T": first, "S": last, "W": wide, "u": "u32", "p": "pred"}
    result, *sources = (kinds[letter] for letter in operands.replace("=", ""))
    to = register(result, 0).upper()
    given = [register(kind, i) for i, kind in enumerate(sources)]
    if form.startswith("lop3"):  # whose table must be a number
        lines = (f"{form} R{i}{second}, r0, r1, r2, {table};" for i, table in enumerate(TABLES))
        return Trial(form, "".join(lines) + keep("R0", "R1", "R2", "R3"), tuple(sources))
    has_two = form.startswith("setp") and not form.endswith("f16") and not second
    line = f"{form} {to}{'|P1' if has_two and last.endswith('x2') else second}, {', '.join(given)};"
    return Trial(form, line + keep(to, *["P1"] * ("|P1" in line)), tuple(sources))


TABLES = ["0x96", "0xe8", "0x1b", "0xca"]


def space_of(form):
    found = re.search(r"\.(global|shared|local|param|const)", form)
    return found[1] if found else ""


def vector(form, widest):
    """Registers for the elements of a load or a store."""
    (kind,) = types_in(form)
    count = 4 if ".v4" in form else 2 if ".v2" in form else 1
    wide_kind = "b64" if widest and count == 1 and kind[0] != "f" else kind
    names = [register(wide_kind, i) for i in range(count)]
    return [name.upper() for name in names] if widest else names


def through_call(store, load):
    return f"""{{ .param .align 16 .b8 argument[16]; .param .align 16 .b8 answer[16];
        {store} call.uni (answer), same, (argument); {load} }}"""


def loaded(form):
    space = space_of(form)
    results = vector(form, widest=True)
    into = "{" + ", ".join(results) + "}" if len(results) > 1 else results[0]
    if space == "param":
        body = through_call("st.param.v2.b64 [argument], {w0, w1};", f"{form} {into}, [answer];")
    elif space in ("shared", "local"):
        body = f"st.{space}.v2.b64 [at_{space}], {{w0, w1}}; {form} {into}, [at_{space}];"
    else:
        body = f"{form} {into}, [{'at_const' if space == 'const' else 'in'}];"
    return Trial(form, body + keep(*results))


def stored(form):
    space = space_of(form)
    sources = vector(form, widest=False)
    given = "{" + ", ".join(sources) + "}" if len(sources) > 1 else sources[0]
    kinds = tuple(types_in(form) * 4)
    if space == "param":  # of which only what was stored may be read
        element = f".v{len(sources)}" * (len(sources) > 1) + f".b{bits_of(kinds[0])}"
        read = f"ld.param{element} {given.upper()}, [answer];"
        body = through_call(f"{form} [argument], {given};", read)
        return Trial(form, body + keep(*(name.upper() for name in sources)), kinds)
    at = f"[at_{space}]" if space else "[at]"
    prefix = f".{space}" * bool(space)
    body = f"st{prefix}.v2.b64 {at}, {{w3, w2}}; {form} {at}, {given};"
    return Trial(form, f"{body} ld{prefix}.v2.b64 {{W0, W1}}, {at};" + keep("W0", "W1"), kinds)


def atomic(form):
    (kind,) = types_in(form)
    space = space_of(form)
    at = f"[at_{space}]" if space else "[at]"
    prefix = f".{space}" * bool(space)
    old = register(kind, 1).upper()
    given = register(kind, 1) + f", {register(kind, 2)}" * (".cas" in form)
    line = f"{form} {old}, {at}, {given};" if form.startswith("atom") else f"{form} {at}, {given};"
    fetch = f"ld.volatile.global.b{bits_of(kind)} {register(kind, 1)}, [in+8];"
    body = f"{fetch} st{prefix}.b64 {at}, w0; {line} ld.volatile{prefix}.b64 W0, {at};"
    return Trial(form, body + keep("W0", *[old] * form.startswith("atom")), (kind,) * 3)


def converted_address(form):
    space = space_of(form)
    start = "mov.u64 at, inputs;" if space == "param" else f"mov.u64 at, at_{space};"
    fill = f"st.{space}.u64 [at], w0;" if space not in ("param", "const") else ""
    own = "ld.param.u64 W2, [inputs];" if space == "param" else "mov.u64 W2, 0;"
    body = f"""{start} {fill} {own} cvta.{space}.u64 W0, at; cvta.to.{space}.u64 W1, W0;
        ld.u64 W0, [W0]; ld.{space}.u64 W1, [W1]; sub.u64 W0, W0, W2; sub.u64 W1, W1, W2;"""
    return Trial(form, body + keep("W0", "W1"))


def tested_space(form):
    body = f"""cvta.shared.u64 W0, at_shared; cvta.local.u64 W1, at_local;
        selp.b64 W0, W0, W1, p0; selp.b64 W0, W0, in, p1; {form} P0, W0;"""
    return Trial(form, body + keep("P0"), ("pred", "pred"))


# A mask for each half of the warp, in R3.
HALVES = "and.b32 R3, thread, 16; shl.b32 R3, 0xffff, R3;"


def exchanged(form):
    if form.startswith("shfl"):  # whose limits are the same for a warp, and of every width
        limits = "mov.u32 R2, %ctaid.x; rem.u32 R2, R2, 6; shl.b32 R2, 0x1f00, R2;"
        limits += f"and.b32 R2, R2, 0x1f00; or.b32 R2, R2, {0 if '.up' in form else 31};"
        return Trial(
            form, f"{limits} {form} R0|P0, r0, r1, R2, -1;" + keep("R0", "P0"), ("b32",) * 2
        )
    if form.startswith("vote"):
        to = "R0" if "ballot" in form else "P0"
        vote = "mov.u32 R2, %ctaid.x; setp.lt.u32 P1, thread, R2; setp.gt.or.u32 P1, R2, 28, P1;"
        return Trial(form, f"{HALVES} {vote} {form} {to}, P1, R3;" + keep(to))
    return Trial(form, f"{HALVES} {form} R0, r0, R3;" + keep("R0"), tuple(types_in(form) * 2))


def passed_over(barrier, partner):
    """Each thread reads what its partner stored before the barrier."""
    return f"""st.shared.u64 [at_shared], w0; {barrier} xor.b32 R3, thread, {partner};
        mov.u64 at, common; mad.wide.u32 at, R3, 16, at;"""


def met(form):
    read = "ld.shared.u64 W0, [at];"
    if form == "bar.warp.sync":
        return Trial(form, HALVES + passed_over(f"{form} R3;", 1) + read + keep("W0"))
    if ".arrive" in form:
        both = f"""setp.lt.u32 P0, thread, 32; @P0 bra EARLY; barrier.sync 1, {BLOCK}; bra ON;
            EARLY: {form} 1, {BLOCK}; ret; ON:"""
        return Trial(form, passed_over(both, 32) + read + keep("W0"))
    if ".red" not in form:
        twice = f"{form} 0; {form} 1, {BLOCK};"
        return Trial(form, passed_over(twice, 32) + read + keep("W0"))
    to, other = ("R0", "R1") if ".popc" in form else ("P0", "P1")
    vote = "mov.u32 R2, %ctaid.x; mul.lo.u32 R2, R2, 3; setp.lt.u32 P2, thread, R2;"
    twice = f"{vote} {form} {to}, 0, P2; {form} {other}, 1, {BLOCK}, !P2;"
    return Trial(form, passed_over(twice, 32) + read + keep("W0", to, other))


def copied(name, size=16, rest="", wait="cp.async.wait_all;"):
    copy = f"cp.async.ca.shared.global [at_shared], [in], {size}{rest};"
    body = f"st.shared.v2.b64 [at_shared], {{-1, -1}}; and.b32 R0, thread, 15; {copy} {wait}"
    return Trial(name, body + "ld.shared.v2.b64 {W0, W1}, [at_shared];" + keep("W0", "W1"))


def passed_through(form):
    """These change no value, or only decide whether a store is reached."""
    opcode = form.partition(".")[0]
    condition = "mov.u32 R0, %ctaid.x; setp.lt.u32 P0, R0, 5;"
    line = {
        "bra": f"{condition} @P0 {form} OVER; not.b64 w0, w0; OVER:",
        "ret": f"{condition} @P0 {form};",
        "exit": "@p0 exit;",
        "call": through_call(
            "st.param.v2.b64 [argument], {w1, w0};", "ld.param.b64 w0, [answer];"
        ).replace("call.uni", form),
        "nanosleep": f"{form} 10;",
        "prefetch": f"{form} [in];",
        "membar": f"{form}{'.gl' * (form == opcode)};",
        "fence": f"{form}{'.sc.gpu' * (form == opcode)};",
        "activemask": f"{form} R0; cvt.u64.u32 w0, R0;",
    }.get(opcode, f"{form};")
    return Trial(form, f"{line} mov.b64 W0, w0;" + keep("W0"))


def trial_of(form, operands):
    opcode = form.partition(".")[0]
    makers = {"ld": loaded, "st": stored, "atom": atomic, "red": atomic, "bar": met, "barrier": met}
    makers |= dict.fromkeys(["shfl", "vote", "match", "redux"], exchanged)
    makers |= {"cvta": converted_address, "isspacep": tested_space}
    if opcode in makers:
        return makers[opcode](form)
    if opcode == "cp":
        grouped = "cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1;"
        return copied(form, wait=grouped) if "group" in form else copied(form)
    if operands.startswith("=") or opcode == "activemask":
        return passed_through(form)
    return computed(form, operands)


HINTS = "nc ca cg cs lu cv L2::64B L2::128B L2::256B L1::evict_normal L1::evict_first"
HINTS += " L1::evict_last L1::evict_unchanged L1::no_allocate"
SPECIALS = "tid.x tid.y ntid.x ntid.z ctaid.x nctaid.x laneid lanemask_eq lanemask_lt lanemask_le"
SPECIALS += " lanemask_gt lanemask_ge dynamic_smem_size"


def other_trials():
    """Modifiers that name no form of their own, and other ways to write operands."""
    orders = ["weak", "volatile", "relaxed.cta", "relaxed.gpu", "relaxed.sys"]
    yield from (loaded(f"ld.global.{hint}.u32") for hint in HINTS.split())
    yield from (stored(f"st.global.{hint}.u32") for hint in ("wb", "wt", "cg", "cs"))
    yield from (loaded(f"ld.{order}.global.u32") for order in [*orders, "acquire.gpu"])
    yield from (stored(f"st.{order}.global.u32") for order in [*orders, "release.gpu"])
    for order in ("relaxed.cta", "acquire.gpu", "release.gpu", "acq_rel.sys"):
        yield atomic(f"atom.{order}.global.add.u32")
    yield loaded("ld.shared::cta.u32")
    for fence in ("membar.cta", "membar.sys", "fence.acq_rel.cta", "fence.acq_rel.gpu"):
        yield passed_through(fence)
    yield from (copied(f"cp.async of {size}", size) for size in (4, 8))
    yield copied("cp.async of a part", rest=", R0")
    yield from (
        Trial(f"%{name}", f"mov.u32 R0, %{name};" + keep("R0")) for name in SPECIALS.split()
    )
    lines = {
        "mov.b32 R0, {h0, h1};": ["R0"],
        "mov.b64 W0, {r0, r1};": ["W0"],
        "mov.b64 W0, {h0, h1, h2, h3};": ["W0"],
        "mov.b32 {H0, H1}, r0;": ["H0", "H1"],
        "mov.b64 {_, R1}, w0;": ["R1"],
        "mov.b64 {H0, H1, H2, H3}, w0;": ["H0", "H1", "H2", "H3"],
        "setp.lt.and.s32 P0|P1, r0, r1, !p2;": ["P0", "P1"],
        "cvt.s8.s32 R0, r0;": ["R0"],
        "cvt.s32.s8 W0, r0;": ["W0"],
        "add.f32 R0, r0, -1.5e-1;": ["R0"],
        "add.s32 R0, r0, WARP_SZ;": ["R0"],
    }
    for last in ("add.f32 R0, R1, r2;", "sub.f32 R0, R1, r2;", "sub.f32 R0, r2, R1;"):
        for product in ("mul.f32 R1, r0, r1;", "mul.rn.f32 R1, r0, r1;"):  # fused, and not
            yield Trial(f"{product} {last}", product + last + keep("R0"), ("f32",) * 3)
    yield from (Trial(line, line + keep(*kept), ("b32",) * 4) for line, kept in lines.items())
