#!/bin/sh
# Train on several GPUs of one machine: sh several_gpus.sh COUNT SOURCE OUTPUT_DIR [any setting]
# Without GPUs, it starts that many CPU processes.
count=$1 source=$2 output_dir=$3
shift 3
exec accelerate launch --multi_gpu --num_processes "$count" --main_process_port "${PORT:-29500}" \
    -m hf_ssn train acts --data "$source" --output-dir "$output_dir" "$@"
