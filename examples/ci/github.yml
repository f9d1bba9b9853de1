# .github/workflows/normcheck.yml, with normcheck as a submodule. It adds a summary to the job's page.
name: normcheck
on: [push, pull_request]
jobs:
  kernels:
    runs-on: [self-hosted, linux] # one with a GPU
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: ./normcheck
        with:
          subjects: |
            adapter.cu
            my_model.py:RMSNorm
          args: --require cuda --html normcheck.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: normcheck
          path: normcheck.*ml
