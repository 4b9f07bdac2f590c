# Copy to .github/workflows/ in a project like examples/consumer. It runs on an ordinary runner, with no GPU.
name: Launches
on: [push, pull_request]

permissions:
  actions: read
  contents: read
  security-events: write

jobs:
  launches:
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.0-devel-ubuntu24.04
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends cmake git

      # Here launchcheck is a submodule. `uses:` can also name its repository, as OWNER/launchcheck@TAG.
      - uses: actions/checkout@v5
        with:
          submodules: true

      - run: nvcc -g -gencode arch=compute_75,code=sm_75 -gencode arch=compute_89,code=sm_89 histogram.cu -o histogram

      - name: The launches in the table
        uses: ./third_party/launchcheck
        with:
          gpus: T4, RTX 4090
          files: histogram
          launches: launches.csv

      - name: The launches that the program makes
        uses: ./third_party/launchcheck
        with:
          gpus: T4, RTX 4090
          dry-run: ./histogram --bins 16384
          upload-sarif: true
