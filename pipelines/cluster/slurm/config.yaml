# A Snakemake profile for Slurm. Copy the folder, and set what your cluster and model need.
executor: slurm
jobs: 100
latency-wait: 60
default-resources:
  mem_mb: 4000
  runtime: 240 # minutes; a job that is cut off loses a few seconds, and is tried again
  # slurm_account: my-account
  # slurm_partition: cpu

# With model.device = "cuda", or an adapter that uses a GPU:
# set-resources:
#   infer: { gpu: 1, slurm_partition: gpu }
#   reduce: { gpu: 1, slurm_partition: gpu, runtime: 720 }
#   confirm: { gpu: 1, slurm_partition: gpu }
#   intervene: { gpu: 1, slurm_partition: gpu }
#   audit: { gpu: 1, slurm_partition: gpu }
