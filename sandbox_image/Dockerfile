# The sandbox: the maths libraries and the worker, and no problem or answer.
# `reams images` builds it. PARENT is the pinned base with requirements.txt installed.
ARG PARENT
FROM ${PARENT}
LABEL reams.image=sandbox
COPY . /opt/reams
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin PYTHONPATH=/opt/reams HOME=/tmp LANG=C.UTF-8
RUN python -m compileall -q /opt/reams && install -d -o 65532 -g 65532 /run/reams
USER 65532:65532
CMD ["python", "-m", "sandbox_image.worker", "/run/reams/socket", "--contained"]
