apiVersion: v2
name: paddock
description: A coordination service that speaks ZooKeeper's protocol
version: 0.1.0
appVersion: 0.1.0
# A pod's index label becomes its myid.
kubeVersion: ">=1.28.0-0"
