name: normcheck
description: Check normalization kernels against a float64 reference, and name the typo.
inputs:
  subjects:
    description: What to check, one on each line, such as my_norm.py:RMSNorm, kernel.cu or a folder.
    required: true
  args:
    description: More flags for `normcheck run`, separated by spaces or lines.
    default: ""
  junit:
    description: Where to write the JUnit report.
    default: normcheck.xml
  python:
    description: The Python that has your framework. normcheck is installed into it.
    default: python3
  package:
    description: A wheel to install. With none, normcheck is built from this action's own source.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      # Through the environment, so that no input is ever read as shell code.
      env:
        SUBJECTS: ${{ inputs.subjects }}
        ARGS: ${{ inputs.args }}
        JUNIT: ${{ inputs.junit }}
        PYTHON: ${{ inputs.python }}
        PACKAGE: ${{ inputs.package }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action.sh"
