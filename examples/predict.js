// node predict.js model.onnx "My card was charged twice"
const ort = require("onnxruntime-node");
const [path, ...texts] = process.argv.slice(2);

ort.InferenceSession.create(path).then(async (session) => {
  const { label, probabilities, classes } = await session.run({ text: new ort.Tensor("string", texts) });
  // Integers come as BigInt, which JSON cannot hold.
  const labels = Array.from(label.data, (own) => (typeof own === "bigint" ? Number(own) : own));
  console.log(JSON.stringify({ labels, probabilities: [...probabilities.data], classes: classes?.data }));
});
