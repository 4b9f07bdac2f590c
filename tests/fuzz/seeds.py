"""Usage: seeds.py FOLDER. Writes each fuzz target's seeds to FOLDER/TARGET, mostly from tests/data."""

import json
import sys
import zipfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS), str(TESTS / "cli")]

import crafted as make
from channel import encoded, messages_in
from environments import SITE, HardLink, Link, conda_package, distribution, docker_image, installed, oci_files, tarred
from test_explain import FIRST_CAUSES, SMI, WHOLE
from test_formats import QUERY, TABLE

RICH_PTX = b""".version 8.3
.target sm_90a, debug
.extern .entry other(.param .u64 p);
.visible .entry blur(.param .align 16 .b8 in[48], .param .u64 .ptr .global .align 8 out, .param .v2 .f16x2 h)
.maxntid 0x100, 1, 1 .reqntid 32, 2 .maxnreg 40 .reqnctapercluster 2, 1, 1 .maxclusterrank 4 .explicitcluster
.blocksareclusters .pragma "nounroll"; { /* } */ { ret; } }
"""
STATEFUL_PTX = b""".target sm_90, debug
.address_size 64
.file 1 "a.cu"
.const .u32 gain; .global .b8 $str[2] = {1, 0}; .extern .func vprintf();
.func (.param .b32 r) inner() { ld.const.u32 %r1, [gain+4]; .loc 1 2 3
} .entry blur() .maxnreg 9 { call.uni inner; call vprintf; mov.u64 %rd1, $str; } .section .debug_str { .b8 1 }
"""
DRY_RUN = [
    {"code": {"bytes": RICH_PTX.decode()}},
    {"registration": {"file": "app", "kernels": [{"offset": 1, "symbol": "blur"}]}},
    {"kernel": {"symbol": "blur", "occupancy": 4, "launch": {"block": [32, 2, 1], "cluster": [2, 1, 1]}}},
    {"variable": {"name": "table"}},
    {"kernel call": {"code": 0, "call": {"symbol": "blur", "launch": {"grid": [3, 1, 1], "opt_in": 9}}}},
    {"start": {"runtime": 13000}},
    {"out of memory": {"bytes": 1 << 40}},
    {"refused call": {"function": "cudaMalloc", "error": 900, "breaks_capture": 1}},
    {"kernel call": {"code": 0, "refusal": 901, "call": {"symbol": "blur"}}},
]
ODD_LOG = b"""2>nvcc -G -dc blur.cu
2>ptxas error   : Entry function '_Z4blurPfi' uses too much shared data (0xc010 bytes + 0x10 bytes system, 0xc000 max)
#9 1.2 ptxas info    : Used 8 registers, 24+16 bytes smem, 4 bytes lmem
#9 1.3 ptxas warning : Stack size for entry function 'deep' cannot be statically determined
ptxas info    : Overriding maximum register limit 256 for 'deep' with  32 of maxrregcount option
a.cu(3): Error: Formal parameter space overflowed (5000 bytes required, max 4096 bytes allowed) in function _Z1k1S
ELF file    1: a.1.sm_75.cubin
PTX file    1: a.1.sm_75.ptx
architecture {sm_10}
code { name = old lmem = 0 smem = 24 reg = 9 bar = 1 }
"""
RECORDED = b"""kernel,gpu,grid,block,regs,static_smem,recorded_arch,recorded_driver,recorded_runtime,count,file,line
_Z4blurPfi,T4,8x1x1,1024x1x1,72,0,sm_75,580.65,13.0,3,blur.cu,40
"""
BASELINE = b"symbol,target,regs,static_smem,stack,spills\n_Z4blurPfi,sm_90,72,0,8,true\nblur,compute_75,,,,\n"
LISTING = b"""\t.section\t.text.blur,"ax",@progbits
                          // | # 0123  |
.L_x_0:                   // |         |
//## File "a.cu", line 4 inlined at "a.cu", line 10
/*0000*/ LDC.64 R2, c[0] ; // | 3  :^^  |
/*0010*/ @P0 BRA `(.L_x_0); // | 1  :vx  |
"""
HOST_CODE = b"""unsigned __cudaPushCallConfiguration(dim3 grid);
# 3 "app.cu"
bool big(int* out) { cudaDeviceProp p; *out = (p.major); return (p.major) >= 8; }
template<int N> void go(int n) { if (!big(&n)) { return; } else if (n) { cudaLaunchKernel(k, 1, N); }
(__cudaPushCallConfiguration(1, n)) ? (void)0 : k< N> (R"x(")x"); }
# 1 "app.cudafe1.stub.c"
void k() {__device_stub__Z1kv(); } void all() { __cudaRegisterFunction(h, k, "_Z1kv"); }
call _Z1kv
# launchcheck|launch|$1|$0|$1|%rax|$1|$32|$1|$1|$0|$0|$0|$0|$0|
"""
DEVICE_LAUNCH = b""".target sm_80
.entry parent() {
.loc 1 4 0
mov.u64 %rd1, child; mov.u32 %r1, 2048;
st.param.b64 [param0], %rd1; st.param.b32 [param2+0], %r1;
call.uni (retval0), __cudaCDP2GetParameterBufferV2, (param0, param1, param2, param3);
}
.file 1 "app.cu"
"""
SOURCE = b"""// blur
template <int N> __global__ void __launch_bounds__(256, 2, 4) blur(float*);
#define K "blur" \\
extern "C" { static __global__ void __maxnreg__(40) ns::blur<3>(float* p = R"x(")x") { /* } */ f('}', 1'0); } }
__global__ void blur(int n) {}
"""
COMMANDS = [
    {"directory": "b", "file": "a.cu", "command": "nvcc -I'x y' -c a.cu"},
    {"directory": "", "file": "b.cu", "arguments": ["nvcc", "-dc"]},
]


def data(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(make.DATA.glob(pattern))]


def first_lines(pattern):
    return [b"".join(text.splitlines(keepends=True)[:5]) for text in data(pattern)]


def by_parser(*groups):
    """The first byte of a seed is the place of its parser in the target's list."""
    return [b"%d" % place + seed for place, group in enumerate(groups) for seed in group]


def fatbins():
    cubin, ptx = data("triton/four_warps/scale.cubin")[0], RICH_PTX
    stored = make.fatbin(make.fatbin_entry(cubin) + make.fatbin_entry(ptx, ptx=True))
    zstd = make.fatbin(make.fatbin_entry(make.zstd_zeros(128 << 10), 128 << 10))
    return [stored, zstd, *data("binaries/*.fatbin", "binaries/*.cubin", "triton/cluster/*.cubin")]


def hosts():
    small = make.fatbin(make.fatbin_entry(make.PTX, ptx=True))
    bare = make.elf_without_sections(small)
    windows = [make.windows_library(b"cudart64_12.dll", section) for section in (b".nv_fatb", b"__nv_rel", b".data")]
    archive = make.ar_archive([(b"a.o", bare), (b"b", small), (b"notes", b"text")])
    return [bare, archive, *windows, *data("binaries/*.o", "binaries/*.so", "binaries/*.a")]


def tars():
    files = {"a/k.ptx": make.PTX, "a/l": Link("k.ptx")}
    layers = files, {"a/.wh.l": ""}
    return [
        tarred(files),
        tarred(files, "gz"),
        conda_package("a", "1", files),
        docker_image(*layers),
        tarred(oci_files(*layers)),
    ]


def zips():
    triton = {"k.ptx": data("triton/cluster/*.ptx")[0], "k.json": data("triton/cluster/*.json")[0]}
    nested = make.zipped({"in.zip": make.zipped({"k": make.PTX}), "k.so": make.FATBIN}, zipfile.ZIP_STORED)
    wide = make.zip_of_streams([(b"k", make.deflated_zeros(make.PTX, make.MIB), 4096)])
    return [make.zipped(triton), nested, wide]


def environments():
    """Plain tar files, so that a change reaches the text within."""
    stated = "cuda: Optional[str] = '12.6'\n"
    library = make.elf_without_sections(make.fatbin(make.fatbin_entry(make.PTX, ptx=True)))
    torch = distribution("torch", "2.6.0+cu126", {"torch/version.py": stated, "torch/lib/libtorch_cuda.so": library})
    cupy = {"cupy/.data/_wheel.json": '{"cuda": "13.x"}', "cupy/c.pyd": make.windows_library(b"cublas64_13.dll")}
    record = json.dumps({"name": "jaxlib", "version": "0.8", "files": ["lib/libx.so"]})
    origin = {"url": "file:///my%20src", "dir_info": {"editable": True}, "vcs_info": {"vcs": "git", "commit_id": "1"}}
    links = {
        "ops-1.dist-info/direct_url.json": json.dumps(origin),
        "a.pth": "# src\n../src\nimport site; site.addsitedir('/usr/lib/python3/dist-packages')\n",
        "__editable___ops_finder.py": "MAPPING = {'ops': '/src/ops'}",
    }
    project = installed(torch, distribution("ops", "1", links, "uv"), site=f"p/.venv/{SITE}") | {
        "p/.venv/pyvenv.cfg": "home = /usr/bin\ninclude-system-site-packages = true\nversion = 3.12.1\n",
        "p/uv.lock": "",
        "p/pyproject.toml": 'dependencies = ["torch>=2"]',
        "src/ops/k.so": HardLink(f"p/.venv/{SITE}/torch/lib/libtorch_cuda.so"),
        "etc/ld.so.conf.d/a.conf": "/opt/cuda # own\n",
    }
    variables = ["NVIDIA_REQUIRE_CUDA=cuda>=12.9 brand=tesla,driver>=535,driver<536 arch!=9.0", "LD_LIBRARY_PATH=/a:/b"]
    return [
        docker_image(project, {"p/.wh.uv.lock": ""}, variables=variables),
        tarred(installed(torch)),
        tarred(installed(distribution("cupy-cuda13x", "14.0", cupy, "uv"))),
        tarred(
            {
                "conda-meta/j.json": record,
                "conda-meta/history": "# cmd: /bin/mamba install jaxlib\n",
                "lib/libx.so": library,
                "l/site-packages/a.so": Link("/lib/libx.so"),
            }
        ),
    ]


def seeds():
    query = QUERY.format(name="Some GPU", capability="14.0", smem=300000)
    pastes = [text for texts in FIRST_CAUSES.values() for text in texts] + [SMI, WHOLE, query, query + WHOLE]
    pastes.append(f"{WHOLE}torch 2.4+cu121 TORCH_CUDA_ARCH_LIST=7.5;9.0+PTX -arch=sm_80 compute capability 8.6")
    encodings = [RICH_PTX.decode().replace("\n", "\r\n").encode(name) for name in ("utf-16", "utf-16-be", "utf-8-sig")]
    tables = [TABLE.encode(), TABLE.replace(",", ";").encode("utf-16"), RECORDED, BASELINE]
    return {
        "fatbin": fatbins(),
        "host": hosts(),
        "zip": zips(),
        "tar": tars(),
        "ptx": [RICH_PTX, b"\x1b[1m\x1b]8;;\a" + make.PTX + b"\x93", *encodings, *data("triton/c*/*.ptx")],
        "log": [ODD_LOG, *data("logs/*")],
        "table": [*tables, *data("baseline*"), *first_lines("reports.csv"), *first_lines("hopper/launches.csv")],
        "paste": [text.encode() for text in pastes],
        "names": by_parser(
            [b"_ZN2ns4blurILi3EJfiEEEvPT0_DpS1_", b"__nv_static_3_abc__ZN3cub17CUB_200700_900_NS1kEv"],
            [b"NVIDIA GeForce RTX 4090 Laptop GPU", b"Tesla C2050 / C2070", b"A100-SXM4-80GB,sm_90a,8.6", b"GK208B"],
            [b"dim3(32, 16)", b"48 KiB", b"1,024.0", b"sm_80 compute_90a", b"8.0;8.6+PTX", b"550.54.03", b"max"],
            [b"ns::blur<3,float>", b"*bl?r*@sm_75"],
        ),
        "build": by_parser(
            [json.dumps(COMMANDS).encode()],
            [b"""-gencode arch=compute_80,code=[sm_80] -I "a b" -o x -dc -maxrregcount=64 -DN=\\'4"""],
            [*data("triton/cluster/*.json"), b'{"num_warps": 4, "shared": 9, "num_ctas": 2, "clusterDims": [2, 1, 1]}'],
            [SOURCE],
            [LISTING],
            [RICH_PTX, STATEFUL_PTX],
        ),
        "launches": [HOST_CODE, DEVICE_LAUNCH, *data("source/sites.cu")],
        "environment": environments(),
        "channel": [b"\0".join([encoded({"hello": {"format": 1}}), b"!{}", b"?{", *map(encoded, DRY_RUN)])],
        "recording": [b"\0".join(messages_in(path)) for path in (TESTS / "data" / "recordings").iterdir()]
        + [b"\0".join(map(encoded, DRY_RUN))],
    }


if __name__ == "__main__":
    for target, contents in seeds().items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(contents):
            (folder / str(number)).write_bytes(content)
