"""The host compiler's flags that the wrapper has to know. Any other is one word, and goes to every step."""

from __future__ import annotations

from enum import Enum, auto


class Role(Enum):
    COMPILE = auto()
    """Goes to every step."""
    PREPROCESS = auto()
    """Has done its work once the source is preprocessed."""
    BYPRODUCT = auto()
    """Asks for something about the source as written, such as a depfile. Goes to the compilation that checks it."""
    OBJECT = auto()
    """Concerns the object that the user gets. Goes to the last compilation only."""
    LINK = auto()
    STAGE = auto()
    """Says where the compiler stops."""
    NO_CODE = auto()
    """Makes the command one that compiles nothing."""
    OUTPUT = auto()
    LANGUAGE = auto()
    INPUT = auto()


class Value(Enum):
    NONE = auto()
    JOINED = auto()
    NEXT = auto()
    JOINED_OR_NEXT = auto()


_TABLE = {
    (Role.OUTPUT, Value.JOINED_OR_NEXT): "-o",
    (Role.LANGUAGE, Value.JOINED_OR_NEXT): "-x",
    (Role.STAGE, Value.NONE): "-c -S -fsyntax-only",
    (Role.NO_CODE, Value.NONE): """-E -M -MM -### --version --target-help -dumpmachine -dumpversion -dumpfullversion
        -dumpspecs --analyze -emit-ast -cc1 -cc1as""",
    (Role.NO_CODE, Value.JOINED): "--help -print- --print-",
    (Role.PREPROCESS, Value.NONE): "-nostdinc -nostdlibinc -nobuiltininc -undef -trigraphs -traditional-cpp",
    (Role.PREPROCESS, Value.JOINED): "-Wp, -finput-charset= --embed-dir=",
    (Role.PREPROCESS, Value.NEXT): "-Xpreprocessor -include-pch -isystem-after",
    (Role.PREPROCESS, Value.JOINED_OR_NEXT): """-D -U -I -A -F -include -imacros -iquote -isystem -idirafter -iprefix
        -iwithprefix -iwithprefixbefore -isysroot -iwithsysroot -imultilib -imultiarch -iframework -ivfsoverlay""",
    (Role.BYPRODUCT, Value.NONE): """-MD -MMD -MP -MG -MV -H -P -C -CC -dD -dI -dM -dN -dU -fdirectives-only
        -fpch-preprocess -fpch-deps -fdebug-cpp -frewrite-includes -fuse-line-directives -fminimize-whitespace""",
    (Role.BYPRODUCT, Value.JOINED): "-Wp,-M",
    (Role.BYPRODUCT, Value.NEXT): "-aux-info --serialize-diagnostics -dependency-file",
    (Role.BYPRODUCT, Value.JOINED_OR_NEXT): "-MF -MT -MQ -MJ",
    (Role.OBJECT, Value.NONE): "-v -fbranch-probabilities",
    (Role.OBJECT, Value.JOINED): """-save-temps --save-temps -fdump- -fprofile-use -fprofile-instr-use -fauto-profile
        -ftime-trace -fsave-optimization-record""",
    (Role.OBJECT, Value.NEXT): "-dumpdir -dumpbase -dumpbase-ext",
    (Role.LINK, Value.NONE): """-shared -static -static-pie -pie -no-pie -r -s -rdynamic -nostdlib -nostartfiles
        -nodefaultlibs -nolibc -shared-libgcc""",
    (Role.LINK, Value.JOINED): "-Wl, -fuse-ld= -static-lib --ld-path= -rtlib= --rtlib= -unwindlib= --unwindlib=",
    (Role.LINK, Value.NEXT): "-Xlinker -u -e -z -rpath -framework",
    (Role.LINK, Value.JOINED_OR_NEXT): "-l -L -T",
    (Role.COMPILE, Value.NEXT): """-Xassembler -Xclang -Xanalyzer -mllvm -target -arch -specs --specs --param --sysroot
        --config -resource-dir -gcc-toolchain -wrapper -working-directory -G""",
    (Role.COMPILE, Value.JOINED_OR_NEXT): "-B",
}
_FLAGS = {name: kind for kind, names in _TABLE.items() for name in names.split()}
_PREFIXES = sorted(
    (name for name, (_, value) in _FLAGS.items() if value in (Value.JOINED, Value.JOINED_OR_NEXT)),
    key=len,
    reverse=True,
)

_LONG_FORMS = {
    "--assemble": "-S",
    "--compile": "-c",
    "--define-macro": "-D",
    "--dependencies": "-M",
    "--for-linker": "-Xlinker",
    "--imacros": "-imacros",
    "--include": "-include",
    "--include-directory": "-I",
    "--language": "-x",
    "--library-directory": "-L",
    "--output": "-o",
    "--preprocess": "-E",
    "--undefine-macro": "-U",
    "--user-dependencies": "-MM",
    "--write-dependencies": "-MD",
    "--write-user-dependencies": "-MMD",
}


def classify(word: str) -> tuple[Role, str, str | None]:
    """A flag's role, its usual name and its joined value; the value is None if it stands in the next word."""
    long_form, equals, joined = word.partition("=")
    name = _LONG_FORMS.get(long_form, word)
    if name in _FLAGS:
        role, value = _FLAGS[name]
        return role, name, None if value in (Value.NEXT, Value.JOINED_OR_NEXT) and not equals else joined
    for prefix in _PREFIXES:
        if word.startswith(prefix):
            return _FLAGS[prefix][0], prefix, word.removeprefix(prefix)
    return Role.COMPILE, word, ""
