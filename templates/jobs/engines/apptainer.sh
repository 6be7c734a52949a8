{{ shared.run_in(job.gpus > 0) }}
