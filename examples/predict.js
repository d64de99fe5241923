// node predict.js model.onnx "My card was charged twice"
const ort = require("onnxruntime-node");
const [path, ...texts] = process.argv.slice(2);

ort.InferenceSession.create(path).then(async (session) => {
  const { label, probabilities } = await session.run({ text: new ort.Tensor("string", texts) });
  console.log(JSON.stringify({ labels: label.data, probabilities: [...probabilities.data] }));
});
