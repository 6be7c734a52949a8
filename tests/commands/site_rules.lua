-- What each site's documents, or its users' notes, say that it refuses. A job names its site in --comment.

local function asks(job, pattern)
    return string.find(job.tres_per_node or "", pattern) ~= nil
end

local function gpus(job)
    return tonumber(string.match(job.tres_per_node or "", "(%d+)$") or 0)
end

-- Slurm keeps --gres and --gpus-per-node alike, so a site that forbids one reads the script.
local function says(job, option)
    return string.find(job.script or "", "#SBATCH " .. option, 1, true) ~= nil
end

local function has_account(job) return job.account ~= nil end
local function has_time(job) return job.time_limit ~= slurm.NO_VAL end
local function partition(name) return function(job) return job.partition == name end end
local function no(option) return function(job) return not says(job, option) end end

local alliance = {["a time limit"] = has_time, ["a GPU's model"] = function(job) return asks(job, "[ah]100") end}

local needs = {
    alps = {["an account"] = has_account},
    aws = {["no memory, which is not scheduled"] = no("--mem")},
    delta = {["an account"] = has_account, ["a GPU partition"] = partition("gpuA100x4")},
    fir = alliance,
    ["isambard-ai"] = {GPUs = function(job) return gpus(job) > 0 end},
    juwels = {["an account"] = has_account, ["a partition"] = partition("booster"), ["--gres"] = function(job)
        return says(job, "--gres")
    end},
    leonardo = {["an account"] = has_account, ["a partition"] = partition("boost_usr_prod")},
    marenostrum5 = {
        ["an account"] = has_account,
        ["a QOS"] = function(job) return job.qos ~= nil end,
        ["20 CPUs a GPU"] = function(job) return job.cpus_per_task * job.ntasks_per_node >= 20 * gpus(job) end,
    },
    mila = {},
    narval = alliance,
    perlmutter = {
        ["an account"] = has_account,
        ["-C gpu"] = function(job) return job.features == "gpu" end,
        ["a QOS"] = function(job) return job.qos == "regular" end,
        ["no partition"] = partition(nil),
    },
    roihu = {["an account"] = has_account, ["a partition"] = partition("gpumedium"), ["a GH200"] = function(job)
        return asks(job, "gh200")
    end},
    rorqual = alliance,
    sherlock = {["a partition"] = partition("gpu")},
    superpod = {},
    trillium = {
        ["a time limit"] = has_time,
        ["no --mem"] = no("--mem"),
        ["1 or 4 GPUs"] = function(job) return gpus(job) == 1 or gpus(job) == 4 end,
    },
    vista = {["no --gres"] = no("--gres"), ["a time limit"] = has_time, ["a partition"] = partition("gh")},
}

function slurm_job_submit(job, partitions, uid)
    for what, holds in pairs(needs[job.comment]) do
        if not holds(job) then
            slurm.log_user("%s needs %s", job.comment, what)
            return slurm.ERROR
        end
    end
    return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, uid)
    return slurm.SUCCESS
end
