#!/bin/sh
# Prints deploy/kubernetes.yaml. "make manifest" runs it from the repository's root. It needs helm.
set -eu
export LC_ALL=C

# By this sum a test sees, without helm, whether the manifest is older than the chart.
sum=$(find deploy/chart -type f | sort | xargs cat | sha256sum | cut -c 1-16)
objects=$(helm template paddock deploy/chart --no-hooks --kube-version 1.28.0 --set superUserSecret=paddock)
cat <<END
# Three Paddock servers, for Kubernetes 1.28 or later. Clients connect to paddock:2181.
# Replace each image with one built from deploy/Dockerfile. See docs/kubernetes.md.
# "make manifest" writes this file from deploy/chart (sum $sum).
END
printf '%s\n' "$objects" | grep -v -e '^# Source: ' -e '^$'
