# The image of job.yaml. In the project's root:
#   npm pack
#   docker build -t voxpin -f device/kubernetes/Dockerfile .
FROM node:24-slim
COPY voxpin-*.tgz /tmp/voxpin.tgz
# A fleet makes no sound and drives no pin, so nothing is compiled.
RUN npm install --global --ignore-scripts /tmp/voxpin.tgz && npm cache clean --force
USER 1000
ENTRYPOINT ["voxpin"]
