# .github/workflows/normcheck.yml. normcheck adds its own summary to the job's page.
name: normcheck
on: [push, pull_request]
jobs:
  kernels:
    runs-on: [self-hosted, linux] # one with a GPU, and normcheck installed
    steps:
      - uses: actions/checkout@v4
      - run: normcheck run adapter.cu --require cuda --junit normcheck.xml --html normcheck.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: normcheck
          path: normcheck.*ml
