# What the first lock of a project knows of the modules that its code imports. A module that is not here, and that the
# project's own texts don't name, is never installed: `import utils` is seldom PyPI's utils.
#
# same_name   in groups, modules whose package has their name, on PyPI or at its `git` in packages.yaml.
#             An overlay adds a group of its own
# other_name  for a module, the packages that have it. The first is installed, unless the lock has any of them
# only_on_conda  modules that conda-forge has under their own name, and of which PyPI has no wheel
# on_demand   for a package or some releases of it, what it loads only as it runs: by the word that a README would have
#             for that, or by the dotted name that the code calls
# removed     for a bound, names that only the releases within it have. Those of pure Python are found in its wheels too
# aliases     for a module, names that it dropped and that only stood for something else, as MODULE:NAME. A list is a tuple
# errors      for a bound, a pattern for what an import says without it
# breaks      releases that break the packages which need them and were `released_before` a day, whatever their metadata
#             allows. With `compiled_only`, only those that have compiled code; with `only`, just those named, pinned or not
# build_tools programs that a source package may run as it is built, and headers or folders of them that it may include.
#             Each has the package of conda-forge that holds it
# system      libraries that wheels load and don't hold, and programs that code runs. Each has its package by package
#             manager, conda's for a manager with none, and under `used_by` the modules that need it only as they run.
#             `error` is a pattern for what an import says without it, where that does not name its file
#
# The names are from each package's page on PyPI and its wheels, and the bounds from each project's release notes.

same_name:
  export: [coremltools, ncnn, onnx2tf, onnxconverter_common, onnxoptimizer, onnxslim, openvino]
  frameworks: [apex, bitsandbytes, causal_conv1d, deepspeed, detectron2, flash_attn, jax, jaxlib, keras, mamba_ssm,
               mpi4py, numba, nvdiffrast, onnx, onnxscript, onnxsim, openmm, pytorch3d, taichi, tensorflow, tf_keras,
               torch, torch_cluster, torch_geometric, torch_scatter, torch_sparse, torch_spline_conv, torchaudio,
               torchcodec, torchdata, torchtext, torchvision, triton, vllm, xformers]
  training: [accelerate, adabelief_pytorch, adam_atan2_pytorch, adamp, adan_pytorch, advertorch, aif360, alibi,
             array_record, auto_gptq, axial_positional_embedding, benchpots, botorch, brevitas, byol_pytorch, calflops,
             came_pytorch, captum, catalyst, causalml, clearml, cleverhans, clip_benchmark, codecarbon, colt5_attention,
             comet_ml, ConfigSpace, dadaptation, dassl, deepod, deepsnap, deepxde, denoising_diffusion_pytorch, dgl,
             dice_ml, dm_pix, dowhy, dvclive, dython, e2cnn, e3nn, eagerpy, econml, efficientnet_pytorch, einops,
             einops_exts, einshape, einx, ema_pytorch, entmax, escnn, ewtpy, fairlearn, fairscale, fast_pytorch_kmeans,
             fastai, fedlab, flaml, flopth, flow_matching, flwr, foolbox, fvcore, galore_torch, gateloop_transformer,
             geomloss, geoopt, gluonts, gpflow, GPy, GPyOpt, gpytorch, grain, gymnasium_robotics, heavyball,
             hf_transfer, hiddenlayer, higher, hpbandster, hydra_zen, hyper_connections, hyperopt, iopath, k_diffusion,
             kornia, labml, labml_helpers, labml_nn, learn2learn, liger_kernel, lightly, lightning, lightning_fabric,
             lightning_utilities, lime, linear_attention_transformer, linear_operator, lingam, lion_pytorch, litdata,
             livelossplot, lmdb, local_attention, loralib, loss_landscapes, madgrad, mambapy, mapie, medmnist,
             memory_efficient_attention_pytorch, ml_swissknife, mlconfig, mlflow, mmengine, mup, neptune, netcal,
             netron, neuralforecast, nevergrad, nflows, nfoursid, ngboost, nni, normflows, norse, nvitop, nvtx,
             nystrom_attention, objax, ogb, opacus, opt_einsum, opt_einsum_fx, optree, optuna, perceiver_pytorch,
             performer_pytorch, permetrics, pmdarima, positional_encodings, prdc, pretrainedmodels, primefac,
             prodigyopt, product_key_memory, properscoring, prophet, ptflops, pthflops, ptwt, py3nvml, pycm, pygod,
             pygrinder, pyhessian, pykeops, pyod, pypots, pythresh, pytorch_fid, pytorch_forecasting, pytorch_lightning,
             pytorch_memlab, pytorch_metric_learning, pytorch_model_summary, pytorch_msssim, pytorch_ood,
             pytorch_optimizer, pytorch_pretrained_bert, pytorch_ranger, pytorch_revgrad, pytorch_tabnet, pytorch_tcn,
             pytorch_transformers, pytorch_warmup, pytorch_wavelets, pyts, quantus, randomname, ray, recbole,
             reformer_pytorch, resize_right, rliable, rotary_embedding_torch, rtdl, rtdl_num_embeddings,
             rtdl_revisiting_models, sagemaker, saxpy, schedulefree, scikit_posthocs, sdmetrics, sdv,
             segmentation_models_pytorch, sinkhorn_transformer, skorch, snntorch, spikingjelly, ssqueezepy,
             st_moe_pytorch, statsforecast, stumpy, submitit, swanlab, tabpfn, tbats, tbparse, tensorboard,
             tensorboardX, tensordict, tensorly, tensorpack, tensorstore, tensorwatch, test_tube, textattack, tftb,
             thop, tigramite, torch_ac, torch_complex, torch_dct, torch_ema, torch_fidelity, torch_geometric_temporal,
             torch_harmonics, torch_kmeans, torch_lr_finder, torch_optimizer, torch_pruning, torch_sgld,
             torch_tb_profiler, torchao, torchattacks, torchaudio_augmentations, torchbearer, torchbnn, torchcde,
             torchcfm, torchcontrib, torchdiffeq, torchdistill, torchdyn, torchensemble, torcheval, torchfile, torchgeo,
             torchgeometry, torchinfo, torchlars, torchlens, torchlibrosa, torchmetrics, torchnet, torchopt, torchpack,
             torchprofile, torchquantum, torchrec, torchrl, torchsampler, torchscan, torchsde, torchshow, torchsnapshot,
             torchstat, torchsummary, torchsummaryX, torchtnt, torchtoolbox, torchtune, torchtyping, torchview,
             torchviz, torchxrayvision, trackio, tsai, tsaug, tsdb, tsfresh, tslearn, uncertainty_toolbox,
             utilsforecast, vector_quantize_pytorch, vit_keras, vit_pytorch, vmdpy, wandb, wandb_osh, warmup_scheduler,
             webdataset, wilds, x_transformers, xitorch, yellowbrick, zuko]
  openmmlab: [mmagic, mmcls, mmdet, mmdet3d, mmedit, mmflow, mmocr, mmpose, mmpretrain, mmrotate, mmtrack, mmyolo]
  jax: [blackjax, chex, clu, craftax, diffrax, distrax, e3nn_jax, equinox, etils, evojax, evosax, flashbax, flax,
        gymnax, jax_md, jaxlie, jaxmarl, jaxopt, jaxtyping, jmp, jraph, jumanji, lineax, mctx, ml_collections,
        ml_dtypes, navix, ninjax, numpyro, optax, optimistix, penzai, qdax, rejax, rlax, tensorflow_metadata, treescope]
  tensorflow: [keras_cv, keras_nlp, keras_tuner, rlds, seqio, tensorflow_addons, tensorflow_datasets,
               tensorflow_estimator, tensorflow_gan, tensorflow_graphics, tensorflow_hub, tensorflow_io,
               tensorflow_probability, tensorflow_text, tf2onnx, tf_agents, tf_slim, tfrecord]
  language: [amrlib, anthropic, anyascii, anytree, apted, astunparse, autocorrect, beir, benepar, bert_score, bertopic,
             bertviz, blobfile, bm25s, bpemb, cached_path, camel_tools, chromadb, circuitsvis, cmudict, cn2an, codebleu,
             cohere, compel, conlleval, conllu, contractions, ctranslate2, dashscope, datasets, datasketch, datatrove,
             deep_translator, deepl, diffusers, dspy, duckduckgo_search, easyocr, editdistance, ekphrasis, emoji,
             eng_to_ipa, epitran, evalplus, evaluate, fairseq, faker, fancy_einsum, fastembed, fastNLP, fasttext,
             FlagEmbedding, flair, flashtext, ftfy, fugashi, fuzzywuzzy, g2p_en, gensim, gguf, googletrans, groq,
             huggingface_hub, human_eval, immutabledict, indic_transliteration, inflect, inflection, ipadic,
             ir_datasets, ir_measures, janome, javalang, jellyfish, jieba, jionlp, jiwer, json_repair, jsonref, keybert,
             konlpy, langchain, langchain_community, langchain_core, langchain_huggingface, langchain_openai,
             langchain_text_splitters, langcodes, langdetect, langgraph, langid, language_tool_python, lark,
             latex2mathml, latex2sympy2, latex2sympy2_extended, lemminflect, libcst, litellm, llama_index, lm_eval,
             lmms_eval, marisa_trie, markdown2, markdownify, math_verify, mdtex2html, mistral_common, mistralai,
             mistune, modelscope, morfessor, mosestokenizer, mteb, neo4j, nlpaug, nlpcda, nltk, nnsight, num2words,
             ollama, openai, openai_harmony, opencc, opendelta, openprompt, optimum, panphon, pdf2image, pdfplumber,
             peft, penman, phonemizer, pronouncing, pyarabic, pycld2, pycocoevalcap, pyconll, pycountry, pykakasi,
             pykeen, pylatexenc, pyonmttok, pypdf, PyPDF2, pypdfium2, pypinyin, pyrouge, pysbd, pyserini, pytablewriter,
             pytesseract, pytextrank, pythainlp, pytrec_eval, pyvene, pyvi, qwen_omni_utils, qwen_vl_utils, qwikidata,
             radon, rake_nltk, rank_bm25, ranx, rapidfuzz, rdflib, regex, rouge, rouge_chinese, rouge_metric,
             rouge_score, sacrebleu, sacremoses, sacrerouge, sae_lens, safetensors, scispacy, segtok, sentence_splitter,
             sentence_transformers, sentencepiece, seqeval, setfit, simhash, simpletransformers, smatch, smolagents,
             soynlp, spacy, SPARQLWrapper, sqlglot, sqlitedict, sqlparse, stanza, subword_nmt, sudachipy, sumy, supar,
             symspellpy, syntok, textacy, textblob, textdistance, textstat, thefuzz, tiktoken, tokenizers, tokenmonster,
             tqdm_multiprocess, trafilatura, transformer_lens, transformers, transformers_stream_generator, tree_sitter,
             tree_sitter_languages, tree_sitter_python, trl, tuned_lens, underthesea, unidecode, wikiextractor,
             wikipedia, wonderwords, word2number, wordfreq, wordninja, wordsegment, wtpsplit, xgrammar, yake, zhconv,
             zhipuai, zhon, zss]
  vision: [acvl_utils, adjustText, albucore, albumentations, augly, av, av2, basicsr, batchgenerators,
           batchgeneratorsv2, bjontegaard, blend_modes, cairosvg, cartopy, cellpose, chumpy, cityscapesscripts, cmocean,
           cnn_finetune, colorcet, colour_demosaicing, compressai, constriction, controlnet_aux, cython_bbox, decord,
           deepface, descartes, dicom2nifti, dipy, distinctipy, DISTS_pytorch, dlib, dominate, drawsvg, dreamsim,
           dynamic_network_architectures, earthpy, embreex, ensemble_boxes, exifread, face_alignment, face_recognition,
           facenet_pytorch, facexlib, fast_simplification, faster_coco_eval, fastremap, ffmpegcv, ffmpy, filterpy,
           fiona, flow_vis, geffnet, geopandas, gfpgan, glfw, gpytoolbox, gsplat, highdicom, histolab, hpsv2,
           image_similarity_measures, imagecodecs, imagecorruptions, imagehash, imageio, imageio_ffmpeg, imagenet_c,
           imagesize, imgaug, imgviz, imutils, insightface, jpeg4py, json_tricks, kapture, kimimaro, kneed,
           kornia_moons, kornia_rs, labelme, lanelet2, lap, laspy, lpips, lvis, lyft_dataset_sdk, mahotas, manifold3d,
           medcam, mediapipe, mediapy, medpy, mesh_to_sdf, meshio, moderngl, monai, motmetrics, moviepy,
           mpl_scatter_density, nerfacc, nerfview, nibabel, nilearn, nipype, nitime, objaverse, onnx2torch, open3d,
           OpenEXR, piexif, pillow_heif, pims, piq, plyfile, point_cloud_utils, polyscope, poselib, potpourri3d,
           pybboxes, pyceres, pyclipper, pycocotools, pycolmap, pydensecrf, pydicom, pyefd, pyexr, pyfqmr, pygifsicle,
           pygltflib, pyiqa, pykitti, pylibjpeg, pymap3d, pymatting, pymeshfix, pymeshlab, pyntcloud, pypose, pyproj,
           pyqtgraph, pyquaternion, pyransac3d, pyrealsense2, pyrender, pytorch_toolbelt, pytorchcv, pytorchvideo,
           pytransform3d, pyvips, pyvista, pywavefront, qrcode, rasterio, rawpy, realesrgan, rembg, rioxarray,
           robust_laplacian, roma, rtree, sahi, scenedetect, seg_metrics, sewar, shapely, SimpleITK, smplx, spandrel,
           spectral, stardist, straug, supervision, surface_distance, svglib, svgpathtools, svgutils, svgwrite,
           tensorboard_logger, tetgen, tiatoolbox, tifffile, torchac, torchcam, torchio, torchsr, torchstain,
           transforms3d, trimesh, ttach, ultralytics, utm, vedo, videoio, vidgear, viser, vispy, visualdl, vtk, x_clip,
           xatlas, xtcocotools]
  audio: [alias_free_torch, amfm_decompy, asteroid, audiomentations, audioread, audioseal, auraloss, ci_sdr, dcase_util,
          demucs, edge_tts, encodec, eyed3, fast_bss_eval, faster_whisper, frechet_audio_distance, funasr, g2pk2, g2pM,
          gtts, hyperpyyaml, jamo, jams, julius, kaldi_io, kaldialign, kaldiio, ko_pron, laion_clap, lhotse, librosa,
          mel_cepstral_distance, midi2audio, miditok, miditoolkit, mido, mir_eval, mirdata, msclap, musdb, museval,
          music21, muspy, mutagen, nara_wpe, nnAudio, noisereduce, norbert, note_seq, opensmile, openunmix,
          panns_inference, pedalboard, pesq, praatio, pretty_midi, psds_eval, pyctcdecode, pydub, pyloudnorm, pymcd,
          pypianoroll, pyroomacoustics, pyrubberband, pysptk, pystoi, python_speech_features, pyttsx3, pyworld, resampy,
          resemblyzer, rir_generator, s3prl, sed_eval, silero_vad, sounddevice, soundfile, sox, soxr, spafe,
          speechbrain, speechtokenizer, stempeg, symusic, textgrid, tgt, torch_audiomentations, torch_stoi, torchcrepe,
          vocos, wavio, wavmark, webrtcvad, whisper_normalizer, whisper_timestamped]
  science: [akshare, altair, anndata, annoy, antropy, arviz, ase, astropy, autograd, awkward, backtrader, biopandas,
            bioservices, biosppy, biotite, bokeh, bottleneck, braindecode, brokenaxes, catboost, category_encoders,
            cdlib, cdsapi, celluloid, cf_xarray, cfgrib, cftime, chemprop, chinese_calendar, cma, cmaes, cmasher,
            contextily, cotengra, cvxopt, cvxpy, cvxpylayers, cycler, Cython, dask, datamol, datasetsforecast,
            datashader, dcor, deap, deepchem, deepctr_torch, deepsmiles, deeptime, descriptastorus, dgllife, dscribe,
            dtaidistance, duckdb, ecos, emcee, EntropyHub, factor_analyzer, fastcluster, fastdtw, fastparquet, fbm,
            fcd_torch, findiff, fipy, folium, folktables, galois, gcsfs, gekko, gemmi, geographiclib, geopy, gmpy2,
            grakel, GraphRicciCurvature, graphviz, gseapy, guacamol, gudhi, gurobipy, h3, h5py, harmonypy, haversine,
            hdbscan, hdf5plugin, hdf5storage, healpy, heartpy, hickle, hmmlearn, hnswlib, holidays, holoviews, hurst,
            hvplot, hypernetx, hyppo, igraph, ihm, joypy, kaleido, karateclub, kipoiseq, kmapper, kmeans_pytorch,
            kmedoids, kmodes, leidenalg, libpysal, lifelines, lightgbm, linearmodels, littleballoffur, lmfit, logomaker,
            loompy, lunardate, mat4py, mat73, matbench, matminer, matplotlib, matplotlib_venn, matrixprofile, matscipy,
            MDAnalysis, mdshare, mdtraj, mealpy, meeko, mendeleev, metpy, minisom, missingno, mlxtend, mne, moabb,
            modelcif, molvs, mordred, mplcursors, mpld3, mpmath, mudata, multipledispatch, munkres, mygene, netCDF4,
            networkit, networkx, neurokit2, nlopt, nmslib, node2vec, nolds, npy_append_array, numcodecs, numdifftools,
            numexpr, numpy, numpy_groupies, numpy_indexed, numpyencoder, oddt, openml, openpyxl, openTSNE, ortools,
            osmnx, osqp, pacmap, padelpy, palettable, pandas, parmed, patsy, pdb2sql, pennylane, periodictable, persim,
            pgmpy, phate, phonopy, pingouin, pint, plotext, plotly, plotnine, pmlb, polars, posebusters, powerlaw,
            prody, prolif, prts, pubchempy, pulp, py3Dmol, pyamg, pyarrow, pyBigWig, pybind11, pycatch22, pycox, pydmd,
            pyDOE2, pydot, pyecharts, pyedflib, pyemd, pyentrp, pyfaidx, pygad, pygrib, pygsp, pyhealth, pykalman,
            pykdtree, pyliftover, pymanopt, pymatgen, pymbar, pymc, pymetis, pymongo, pymoo, pynndescent, pyomo, pypdb,
            pyranges, pyreadr, pyreadstat, pyriemann, pysam, pyscf, pyscipopt, pysindy, pyswarms, pyvis, pyxdf, pyxtal,
            qiskit, qpth, quadprog, quimb, qutip, rdchiral, rdkit, ripser, ruptures, rustworkx, rxnmapper, s2sphere,
            s3fs, SALib, scanorama, scanpy, schnetpack, scib, scienceplots, scipy, scprep, scrublet, scvelo, sdeint,
            seaborn, selfies, shap, simpy, sklearn_crfsuite, sktime, smact, sobol_seq, spglib, spyrmsd, sqlalchemy,
            squarify, squidpy, statannotations, statsmodels, suod, sympy, tables, tensornetwork, termplotlib,
            threadpoolctl, tikzplotlib, tmtools, tntorch, toponetx, torch_geometric_signed_directed, torchani,
            torchlaplace, torchtuples, tsfel, tueplots, tushare, ucimlrepo, uncertainties, uproot, upsetplot, wfdb,
            wordcloud, workalendar, xarray, xarray_beam, xgboost, xlrd, xlsxwriter, xlwt, xmltodict, xskillscore,
            yfinance, zarr]
  control: [ai2thor, ale_py, bddl, Box2D, brax, bsuite, chess, crafter, d3rlpy, d4rl, dm_control, dm_env,
            dm_env_wrappers, envpool, gtimer, gym, gym3, gym_aloha, gym_minigrid, gym_notices, gym_pusht, gym_sokoban,
            gym_super_mario_bros, gymnasium, highway_env, huggingface_sb3, ikpy, labmaze, lbforaging, magent2,
            mani_skill, metaworld, minari, minatar, minigrid, mo_gymnasium, modern_robotics, mpe2, mplib, mujoco,
            mushroom_rl, myosuite, nashpy, nes_py, ogbench, panda_gym, pettingzoo, pfrl, pogema, popgym, procgen,
            pybullet, pygame, pyglet, pymunk, pysc2, pytorch_kinematics, pyvirtualdisplay, rl_games, rlcard, robomimic,
            robosuite, rware, sapien, sb3_contrib, scienceworld, shimmy, skrl, stable_baselines3, sumolib, supersuit,
            textworld, tianshou, toppra, traci, urchin, urdfpy, vizdoom, vmas, yourdfpy]
  general: [addict, aenum, aiofiles, aiohttp, aiolimiter, alive_progress, anyio, appdirs, apscheduler, argbind,
            argcomplete, argh, argparse_dataclass, arxiv, astor, atomicwrites, attrdict, attridict, autopep8, autoroot,
            backoff, base58, beartype, beautifultable, better_exceptions, bidict, bitarray, bitstring, blake3, blessed,
            blosc, blosc2, boltons, boto3, botocore, braceexpand, brotli, cached_property, cachetools, cachier, cattrs,
            cbor2, cerberus, certifi, cffi, chanfig, chardet, click, cloudpickle, codetiming, colorama, coloredlogs,
            colorlog, colorspacious, commentjson, compress_pickle, confection, configargparse, configobj, coolname,
            cyclopts, cytoolz, dacite, dask_jobqueue, dataclass_wizard, dataclasses_json, dateparser, dearpygui,
            debugpy, decorator, deepdiff, deepmerge, defopt, deprecated, deprecation, dictdiffer, dill, diskcache,
            distro, docopt, docstring_parser, dotmap, dotwiz, dpath, draccus, dynaconf, easydict, elasticsearch,
            enlighten, environs, envyaml, fake_useragent, fastapi, fastcore, fasteners, fastprogress, feedparser,
            filelock, filetype, fire, flask, flask_cors, flatten_dict, frozendict, fsspec, func_timeout, funcy, future,
            gdown, gevent, glob2, glom, gpustat, GPUtil, gradio, gradio_client, h5netcdf, h5pickle, haikunator,
            heapdict, hjson, html2text, html5lib, httplib2, httpx, humanfriendly, humanize, icecream, ijson, immutables,
            importlib_metadata, importlib_resources, inquirer, intervaltree, ipdb, ipykernel, IPython, ipywidgets,
            isort, jinja2, jmespath, joblib, json5, json_numpy, jsonargparse, jsonlines, jsonmerge, jsonnet,
            jsonpath_ng, jsonpickle, jsonschema, kaggle, kagglehub, knockknock, lazy_loader, line_profiler, loguru,
            logzero, loky, lovely_numpy, lovely_tensors, lxml, lz4, mako, markdown, marshmallow, marshmallow_dataclass,
            mashumaro, memory_profiler, mergedeep, methodtools, minio, ml_logger, mmh3, more_itertools, mpire, msgpack,
            msgpack_numpy, msgspec, multimethod, multiprocess, multiprocessing_logging, munch, mypy_extensions,
            names_generator, nanoid, natsort, nbconvert, nbformat, ndjson, nest_asyncio, nested_lookup, ninja, nptyping,
            nvgpu, objprint, omegaconf, ordered_set, orjson, ormsgpack, oss2, oyaml, p_tqdm, packaging, pandarallel,
            parameterized, paramiko, parmap, pathos, pathspec, pathvalidate, pebble, pendulum, petname, plac,
            platformdirs, pooch, portalocker, pprintpp, pqdict, pqdm, prefetch_generator, pretty_errors, prettytable,
            prompt_toolkit, psutil, pudb, py7zr, pyaml, pycparser, pydantic, pydantic_settings, pydash, pyfiglet,
            pygments, pyhocon, pyinstrument, pyjson5, pympler, pynput, pynvml, pyparsing, pyperclip, pyprind, pyrallis,
            pyrootutils, pyrsistent, pysnooper, pytest, pytimeparse, pytube, pytz, pyunpack, pyzipper, questionary,
            rarfile, ratelimit, readchar, redis, requests, requests_cache, requests_toolbelt, retry, retrying, rich,
            rich_argparse, rich_click, rootutils, rtoml, sacred, sconf, selenium, semantic_version, semver, send2trash,
            setGPU, setproctitle, setuptools, shortuuid, simple_parsing, simple_slurm, simplejson, six, slack_sdk,
            smart_open, sortedcontainers, spaces, srsly, sse_starlette, stackprinter, starlette, stopit, streamlit,
            streamlit_drawable_canvas, strenum, strictyaml, stringcase, structlog, tabulate, tblib, tenacity,
            tensorboard_plugin_profile, termcolor, terminaltables, texttable, timeout_decorator, tldextract, toml,
            tomli, tomli_w, tomlkit, toolz, tornado, tqdm, tqdm_loggable, traitlets, tweepy, typeguard, typer,
            typing_extensions, typing_inspect, tyro, tzlocal, ubelt, ujson, urllib3, uvicorn, uvloop, varname,
            verboselogs, visdom, voluptuous, waitress, watchdog, wcwidth, webcolors, websockets, wget, wrapt,
            wrapt_timeout_decorator, xopen, xxhash, yacs, yapf, yaspin, yt_dlp, zenodo_get, zstandard]

other_name:
  absl: absl-py
  antlr4: antlr4-python3-runtime
  ants: antspyx
  attr: attrs
  attrs: attrs
  audiotools: descript-audiotools
  avalanche: avalanche-lib
  bayes_opt: bayesian-optimization
  bidi: python-bidi
  Bio: biopython
  box: python-box
  bs4: beautifulsoup4
  cc3d: connected-components-3d
  cleanfid: clean-fid
  clip: [clip, openai-clip, clip-anytorch]
  cpuinfo: py-cpuinfo
  Crypto: pycryptodome
  cupy: [cupy, cupy-cuda11x, cupy-cuda12x, cupy-cuda13x]
  cv2: [opencv-python-headless, opencv-python, opencv-contrib-python, opencv-contrib-python-headless, opencv, py-opencv]
  dac: descript-audio-codec
  dateutil: python-dateutil
  dns: dnspython
  docx: python-docx
  dora: dora-search
  dotenv: python-dotenv
  faiss: [faiss-cpu, faiss-gpu, faiss, faiss-gpu-cu11, faiss-gpu-cu12]
  fastchat: fschat
  ffmpeg: ffmpeg-python
  fitz: pymupdf
  freetype: freetype-py
  gin: gin-config
  git: gitpython
  google.genai: google-genai
  google.generativeai: google-generativeai
  google.protobuf: protobuf
  grpc: grpcio
  haiku: dm-haiku
  hydra: hydra-core
  igl: libigl
  ignite: [pytorch-ignite, ignite]
  ImageReward: image-reward
  Imath: openexr
  imblearn: imbalanced-learn
  imwatermark: invisible-watermark
  indicnlp: indic-nlp-library
  jwt: pyjwt
  Levenshtein: [levenshtein, python-levenshtein]
  matplotlib: [matplotlib, matplotlib-base]
  mcubes: pymcubes
  MeCab: mecab-python3
  mmaction: mmaction2
  merlion: salesforce-merlion
  mmcv: [mmcv, mmcv-full, mmcv-lite]
  # mmcv 2 left these to mmengine.
  mmcv.Config: &mmcv1 [mmcv-full, mmcv, mmcv-lite]
  mmcv.parallel: *mmcv1
  mmcv.runner: *mmcv1
  mmseg: mmsegmentation
  mpl_toolkits: [matplotlib, matplotlib-base]
  mujoco_playground: playground
  neuralop: neuraloperator
  nrrd: pynrrd
  nuscenes: nuscenes-devkit
  onnxruntime: [onnxruntime, onnxruntime-gpu]
  open_clip: open-clip-torch
  OpenGL: pyopengl
  openslide: openslide-python
  OpenSSL: pyopenssl
  orbax: [orbax-checkpoint, orbax]
  ot: pot
  ott: ott-jax
  parselmouth: praat-parselmouth
  patoolib: patool
  PIL: [pillow, pillow-simd]
  pkg_resources: setuptools
  pl_bolts: lightning-bolts
  png: pypng
  pptx: python-pptx
  progressbar: [progressbar2, progressbar, progressbar33]
  pybullet_data: pybullet
  pybullet_envs: pybullet
  PyEMD: emd-signal
  pylab: [matplotlib, matplotlib-base]
  pyro: pyro-ppl
  pyspiel: open-spiel
  pytorch_grad_cam: grad-cam
  pywt: pywavelets
  pyximport: cython
  radiomics: pyradiomics
  rapidjson: python-rapidjson
  rdkit: [rdkit, rdkit-pypi]
  rerun: rerun-sdk
  ruamel.yaml: ruamel-yaml
  scikitplot: scikit-plot
  serial: pyserial
  skfuzzy: scikit-fuzzy
  skimage: scikit-image
  sklearn: scikit-learn
  sklearn_extra: scikit-learn-extra
  skmultilearn: scikit-multilearn
  skopt: scikit-optimize
  sksurv: scikit-survival
  skvideo: [scikit-video, sk-video]
  slugify: python-slugify
  snappy: python-snappy
  sonnet: dm-sonnet
  soundfile: [soundfile, pysoundfile]
  spatialmath: spatialmath-python
  Stemmer: pystemmer
  tables: [tables, pytables]
  tap: typed-argument-parser
  tdc: pytdc
  tensorflow: [tensorflow, tensorflow-cpu, tensorflow-gpu, tf-nightly]
  thop: [thop, ultralytics-thop]
  timm: [timm, pytorch-image-models]
  tltorch: tensorly-torch
  torch: [torch, pytorch]
  torch.utils.tensorboard: [tensorboard, tb-nightly]
  torchcrf: pytorch-crf
  tree: dm-tree
  turbojpeg: pyturbojpeg
  umap: umap-learn
  warp: warp-lang
  websocket: websocket-client
  whisper: openai-whisper
  wikipediaapi: wikipedia-api
  yaml: pyyaml
  zmq: pyzmq

only_on_conda: [ruamel_yaml, pdbfixer, openbabel]

on_demand:
  gym: {mujoco: [mujoco, imageio]}
  gymnasium: {mujoco: [mujoco, imageio]}
  transformers:
    accelerate: [accelerate]
    sentencepiece: [sentencepiece]
    protobuf: [protobuf]
    transformers.LlamaTokenizer: &pieces [sentencepiece, protobuf]
    transformers.T5Tokenizer: *pieces
    transformers.AlbertTokenizer: *pieces
    transformers.MarianTokenizer: *pieces
    transformers.XLMRobertaTokenizer: *pieces
    transformers.XLNetTokenizer: *pieces
  transformers>=4.29: {transformers.Trainer: [accelerate], transformers.Seq2SeqTrainer: [accelerate]}
  diffusers: {accelerate: [accelerate], transformers: [transformers]}
  torchaudio: {soundfile: [soundfile]}
  torchaudio>=2.1,<2.9: {torchaudio.load: [soundfile], torchaudio.save: [soundfile], torchaudio.info: [soundfile]}
  torchaudio>=2.9: {torchaudio.load: [torchcodec], torchaudio.save: [torchcodec]}
  torchvision:
    torchvision.io.read_video: [av]
    torchvision.io.write_video: [av]
    torchvision.datasets.CocoCaptions: [pycocotools]
    torchvision.datasets.CocoDetection: [pycocotools]
    torchvision.datasets.Flowers102: [scipy]
    torchvision.datasets.ImageNet: [scipy]
    torchvision.datasets.LSUN: [lmdb]
    torchvision.datasets.StanfordCars: [scipy]
    torchvision.datasets.SVHN: [scipy]
  pytorch-lightning: {pytorch_lightning.loggers.WandbLogger: [wandb]}
  lightning: {lightning.pytorch.loggers.WandbLogger: [wandb]}
  imageio: {imageio.get_writer: [imageio-ffmpeg], imageio.get_reader: [imageio-ffmpeg], imageio.mimwrite: [imageio-ffmpeg]}
  pandas:
    openpyxl: [openpyxl]
    pandas.read_excel: [openpyxl]
    pandas.read_feather: [pyarrow]
    pandas.read_hdf: [tables]
    pandas.read_parquet: [pyarrow]

removed:
  numpy<1.24: [numpy.int, numpy.float, numpy.complex, numpy.object, numpy.str, numpy.unicode, numpy.warnings]
  numpy!=1.24.*,!=1.25.*,!=1.26.*: [numpy.bool]
  numpy<1.23: [numpy.asscalar, numpy.alen]
  numpy<2: [numpy.Inf, numpy.Infinity, numpy.NaN, numpy.NINF, numpy.PINF, numpy.infty, numpy.float_, numpy.complex_,
            numpy.string_, numpy.unicode_, numpy.product, numpy.cumproduct, numpy.alltrue, numpy.sometrue, numpy.round_,
            numpy.asfarray, numpy.mat, numpy.sctypes, numpy.find_common_type, numpy.VisibleDeprecationWarning,
            numpy.ComplexWarning, numpy.lib.function_base, numpy.lib.arraysetops, numpy.lib.type_check,
            numpy.lib.shape_base, numpy.lib.twodim_base, numpy.lib.arraypad]
  python<3.9: [fractions.gcd, base64.encodestring, base64.decodestring]
  python<3.10: [collections.Callable, collections.Container, collections.Hashable, collections.Iterable,
                collections.Iterator, collections.Mapping, collections.MutableMapping, collections.MutableSequence,
                collections.MutableSet, collections.Sequence, collections.Set, collections.Sized]
  python<3.11: [inspect.getargspec, inspect.formatargspec, inspect.ArgSpec, asyncio.coroutine]
  python<3.12: [imp, asyncore, asynchat, pkgutil.ImpImporter, configparser.SafeConfigParser]
  python<3.13: [aifc, audioop, cgi, imghdr, lib2to3, pipes, sndhdr, telnetlib]
  pillow<10: [PIL.Image.ANTIALIAS, PIL.Image.LINEAR, PIL.Image.CUBIC]
  scipy<1.13: [scipy.signal.hann, scipy.signal.hamming, scipy.signal.kaiser, scipy.signal.gaussian, scipy.linalg.tril,
               scipy.linalg.triu]
  scipy<1.14: [scipy.integrate.simps, scipy.integrate.trapz, scipy.integrate.cumtrapz]
  setuptools<81: [pkg_resources]
  setuptools<70: [pkg_resources.packaging]
  setuptools<59.6: [distutils.version]
  torch<2: [torch._six]
  torchvision<0.17: [torchvision.transforms.functional_tensor]
  jax<0.3.16: [jax.tree_multimap, jax.tree_util.tree_multimap]
  jax<0.4.14: [jax.numpy.DeviceArray]
  jax<0.4.24: [jax.random.KeyArray]
  jax<0.6: [jax.tree_flatten, jax.tree_leaves, jax.tree_map, jax.tree_structure, jax.tree_unflatten]
  mmcv<2: [mmcv.Config, mmcv.parallel, mmcv.runner]
  matplotlib<3.9: [matplotlib.cm.register_cmap]
  scikit-learn<1.2: [sklearn.datasets.load_boston, sklearn.metrics.plot_confusion_matrix, sklearn.metrics.plot_roc_curve]

aliases:
  jax: {tree_flatten: "jax.tree_util:tree_flatten", tree_leaves: "jax.tree_util:tree_leaves",
        tree_map: "jax.tree_util:tree_map", tree_multimap: "jax.tree_util:tree_map",
        tree_structure: "jax.tree_util:tree_structure", tree_unflatten: "jax.tree_util:tree_unflatten"}
  # These two load while jax itself does, before it has `Array`.
  jax.numpy: {DeviceArray: "jax._src.basearray:Array"}
  jax.random: {KeyArray: "jax._src.basearray:Array"}
  jax.tree_util: {tree_multimap: "jax.tree_util:tree_map"}
  numpy: {bool: "builtins:bool", complex: "builtins:complex", float: "builtins:float", int: "builtins:int",
          object: "builtins:object", str: "builtins:str", complex_: "numpy:complex128", float_: "numpy:float64",
          Inf: "numpy:inf", infty: "numpy:inf", NaN: "numpy:nan", product: "numpy:prod", string_: "numpy:bytes_",
          unicode_: "numpy:str_"}
  torch._six:
    container_abcs: collections.abc
    inf: math:inf
    int_classes: builtins:int
    nan: math:nan
    string_classes: ["builtins:str", "builtins:bytes"]
  torchvision.models.utils: {load_state_dict_from_url: "torch.hub:load_state_dict_from_url"}
  torchvision.transforms.functional:
    _get_image_num_channels: torchvision.transforms.functional:get_image_num_channels
    _get_image_size: torchvision.transforms.functional:get_image_size
  torchvision.transforms.functional_tensor:
    affine: torchvision.transforms._functional_tensor:affine
    rgb_to_grayscale: torchvision.transforms._functional_tensor:rgb_to_grayscale

errors:
  python<3.11: mutable default .* use default_factory|global flags not at the start
  python>=3.9: "'type' object is not subscriptable"
  python>=3.10: "unsupported operand type\\(s\\) for \\|: 'type'"
  packaging<22: "InvalidVersion: Invalid version: '[0-9.]+,<"
  protobuf<3.21: Descriptors cannot (not )?be created directly
  numpy<2: numpy.dtype size changed.*Expected 96|compiled using NumPy 1.x|_ARRAY_API not found|numpy.core.\w+ failed to import

breaks:
  protobuf-4:
    why: protobuf 3.21 and later refuse code that was generated before 3.19
    bound: protobuf<3.21
    released_before: 2022-05-26
  numpy-2:
    why: numpy 2 can't load code that was compiled against numpy 1
    bound: numpy<2
    released_before: 2024-03-30
    compiled_only: yes
  numpy-aliases:
    why: numpy 1.24 removed aliases such as np.object, which were usual until then
    bound: numpy<1.24
    released_before: 2021-01-30
  dataclass-defaults:
    why: Python 3.11 refuses its dataclasses
    bound: python<3.11
    released_before: 2022-12-01
    only: [hydra-core, fairseq]

build_tools: {swig: swig, cmake: cmake, ninja: ninja, pkg-config: pkg-config, autoreconf: autoconf, m4: m4, bison: bison,
              flex: flex, nasm: nasm,
              alsa/: alsa-lib, boost/: libboost-headers, bzlib.h: bzip2, cblas.h: openblas, curl/: libcurl, ffi.h: libffi,
              fftw3.h: fftw, gl/glew.h: glew, glpk.h: glpk, gmp.h: gmp, google/dense_hash_map: sparsehash,
              graphviz/: graphviz, gsl/: gsl, hdf5.h: hdf5, jpeglib.h: libjpeg-turbo, libpq-fe.h: libpq, lzma.h: liblzma-devel,
              mecab.h: mecab, png.h: libpng, portaudio.h: portaudio, snappy-c.h: snappy, sndfile.h: libsndfile,
              zlib.h: zlib}

system:
  dot: {apt: graphviz, dnf: graphviz, used_by: [graphviz, pydot, torchviz, torchview]}
  espeak-ng: {apt: espeak-ng, dnf: espeak-ng, used_by: [phonemizer]}
  ffmpeg: {apt: ffmpeg, conda: "ffmpeg >=4,<8", used_by: [ffmpeg, ffmpy, pydub, skvideo, whisper]}
  libmagic: {apt: libmagic1, dnf: file-libs, used_by: [magic]}
  pdftoppm: {apt: poppler-utils, dnf: poppler-utils, used_by: [pdf2image]}
  sox: {apt: sox, conda: sox, used_by: [sox]}
  tesseract: {apt: tesseract-ocr, dnf: tesseract, used_by: [pytesseract]}
  Xvfb: {apt: xvfb, dnf: xorg-x11-server-Xvfb, used_by: [pyvirtualdisplay]}
  libcairo: {apt: libcairo2, dnf: cairo}
  libEGL: {apt: libegl1, dnf: libglvnd-egl, used_by: [dm_control, pyrender, robosuite],
           error: "no attribute 'egl[A-Z]|Unable to load EGL library"}
  libfontconfig: {apt: libfontconfig1, dnf: fontconfig}
  libGL: {apt: libgl1, dnf: libglvnd-glx, used_by: [open3d], error: 'Unable to load OpenGL library|Library "GL" not found'}
  libglfw3: {apt: libglfw3, used_by: [dm_control, glfw, mujoco]}
  libglib-2.0: &glib {apt: libglib2.0-0, dnf: glib2}
  libGLU: {apt: libglu1-mesa, dnf: mesa-libGLU, error: 'Library "GLU" not found'}
  libgthread-2.0: *glib
  libnuma: {apt: libnuma1, dnf: numactl-libs}
  libOSMesa: {apt: libosmesa6, dnf: mesa-libOSMesa, error: "no attribute 'glGetError'|'OSMesa'"}
  libportaudio: {apt: libportaudio2}
  libSM: {apt: libsm6, dnf: libSM}
  libsndfile: {apt: libsndfile1, dnf: libsndfile}
  libusb-1.0: {apt: libusb-1.0-0, dnf: libusbx}
  libX11: {apt: libx11-6, dnf: libX11, used_by: [tkinter, turtle]}
  libxcb: {apt: libxcb1, dnf: libxcb}
  libXext: {apt: libxext6, dnf: libXext}
  libXi: {apt: libxi6, dnf: libXi}
  libxkbcommon: {apt: libxkbcommon0, dnf: libxkbcommon}
  libXrender: {apt: libxrender1, dnf: libXrender}
