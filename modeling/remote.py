"""What `trust_remote_code=True` imports from a model's folder, where hf-ssn is not installed.

Every class comes through this one module, since transformers would load a separate copy of the code for each module
that a config names. Registering then lets the pipelines load as they do with the package. A config that listed them in
`custom_pipelines` would need `trust_remote_code` even with the package.
"""

from .auto import ALL_MODELS, register

register()
globals().update({kind.__name__: kind for model in ALL_MODELS for kind in (model, model.config_class)})
