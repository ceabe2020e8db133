#!/bin/bash
# Beside cluster.sh's cluster: the checks in this folder, and the contract of sandbox back ends.
set -euo pipefail

variables=$(.venv/bin/python -m tests.deploy.kubernetes.contract)
eval "$variables"

# A pod has a network device, which a policy closes. And its limit on processes is the node's, which it cannot see.
not_of_pods='no_route_to_anywhere or what_the_kernel_holds'
HARTLINE_TEST_NO_SKIPS=1 exec .venv/bin/pytest -o 'python_files=check_*.py test_*.py' --timeout 900 \
    --basetemp /run/volumes/contract/tests -k "kubernetes and not ($not_of_pods)" \
    tests/deploy/kubernetes tests/sandbox "$@"
