# The runner: the models' libraries and the pipeline. Models and downloaded data are mounted.
# `reams images` builds it. PARENT is the pinned base with torch (CPU or CUDA) and
# locks/runner.txt installed.
ARG PARENT
FROM ${PARENT}
LABEL reams.image=runner
COPY . /opt/reams
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin HOME=/tmp USER=reams LANG=C.UTF-8
# Some of torch's CUDA operations are otherwise compiled on first use, and there is no C compiler.
ENV TORCH_DISABLE_NATIVE_JIT=1
# Inputs are mounted at their paths on the host, which may be under /root.
RUN chmod 755 /root \
 && echo /opt/reams > /opt/venv/lib/python3.11/site-packages/reams.pth \
 && printf '#!/opt/venv/bin/python\nfrom reproduce.cli import main\nmain()\n' > /opt/venv/bin/reams \
 && chmod 755 /opt/venv/bin/reams \
 && python -m compileall -q /opt/reams
# For the manifest of a run that starts inside the image, as under Apptainer.
ARG TAG
ENV REAMS_IMAGE=${TAG}
USER 65532:65532
CMD ["reams", "--help"]
