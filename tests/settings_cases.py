"""What an H100 with driver 580 answers to tests/data/dry/settings.cu: the steps, the environment, each call's error,
and the rule of each failure. A live run and a dry one are both held to it."""

COOPERATIVE, CLUSTER, CLUSTER_MODE, SMEM_MODE = 2, 4, 17, 18
CASES = [
    ("plain fill deep free deep", {}, [0, 2, 0], ["local-memory"]),
    ("deep fill deep", {}, [0, 0], []),
    ("deep allocate-all-but-gib=9", {}, [0, 2], []),
    ("plain host-function", {}, [0, 400], ["no-image"]),
    ("shared=-4 plain", {}, [1], ["shared-memory"]),
    (f"shared={2**32 + 16} plain", {}, [0], []),
    (f"{COOPERATIVE}=1 opt-in=1000 shared=2000 plain", {}, [1], ["shared-memory"]),
    (f"{COOPERATIVE}=1 opt-in=1000 shared=60000 plain", {}, [720], ["cooperative"]),
    (f"{SMEM_MODE}=0 plain", {}, [1], ["driver-version"]),
    (f"{CLUSTER_MODE}=2 plain", {}, [1], ["driver-version"]),
    ("function-mode=2 plain", {}, [1, 0], []),
    ("plain", {"CUDA_FORCE_PTX_JIT": "1"}, [209], ["no-image"]),
    ("plain", {"CUDA_FORCE_PTX_JIT": "0"}, [0], []),
    ("plain", {"CUDA_DISABLE_PTX_JIT": "1"}, [0], []),
]
