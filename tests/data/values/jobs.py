"""Ordinary jobs whose work depends on their own results, in the manner of each library's first example.

The argument names one. Inputs and weights are drawn on the CPU, so a GPU starts from the same numbers as a dry run.
"""

import sys

import torch
import torch.nn.functional as F
from torch import nn

JOBS = {}


def job(function):
    JOBS[function.__name__] = function
    return function


@job
def gaussian_process():
    import gpytorch

    x = torch.linspace(0, 1, 100)
    x, y = x.cuda(), (torch.sin(6 * x) + 0.2 * torch.randn(100)).cuda()

    class Model(gpytorch.models.ExactGP):
        def __init__(self):
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            self.mean = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    model = Model().cuda()
    objective = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(10):
        optimizer.zero_grad()
        loss = -objective(model(x), y)
        loss.backward()
        optimizer.step()
    with torch.no_grad(), gpytorch.settings.fast_pred_var():
        low, high = model.eval().likelihood(model(torch.linspace(0, 1, 51).cuda())).confidence_region()
    print(">", f"loss {loss.item():.2f}", bool((low < high).all()))


@job
def early_stopping():
    import lightning

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 2))

        def training_step(self, batch):
            return F.cross_entropy(self.layers(batch[0]), batch[1])

        def validation_step(self, batch):
            self.log("accuracy", (self.layers(batch[0]).argmax(1) == batch[1]).float().mean())

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters(), lr=0.003)

    x = torch.randn(256, 20)
    batches = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, (x[:, 0] > 0).long()), batch_size=64)
    stop = lightning.pytorch.callbacks.EarlyStopping("accuracy", mode="max", stopping_threshold=0.95, patience=20)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(accelerator="gpu", devices=1, max_epochs=50, callbacks=[stop], **quiet)
    trainer.fit(Classifier(), batches, batches)
    print(">", "epochs", trainer.current_epoch)


@job
def lora_and_sampling():
    import peft
    import transformers

    sizes = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4, "num_key_value_heads": 2}
    base = transformers.Qwen2ForCausalLM(transformers.Qwen2Config(vocab_size=1000, num_hidden_layers=2, **sizes))
    model = peft.get_peft_model(
        base, peft.LoraConfig(target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM")
    ).cuda()
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad], lr=1e-3, fused=True)
    tokens, mask = torch.randint(1, 1000, (4, 16)).cuda(), torch.ones(4, 16, dtype=torch.long).cuda()
    mask[0, :5] = 0
    for _ in range(3):
        loss = model(input_ids=tokens, attention_mask=mask, labels=tokens).loss
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    sampling = {"do_sample": True, "top_p": 0.9, "temperature": 0.7, "repetition_penalty": 1.2, "pad_token_id": 0}
    text = model.eval().generate(input_ids=tokens, attention_mask=mask, max_new_tokens=8, **sampling)
    print(">", f"loss {loss.item():.2f}", tuple(text.shape))


@job
def graph_network():
    from torch_geometric.nn import GATConv, GCNConv, TopKPooling, global_mean_pool
    from torch_geometric.utils import to_undirected

    layers = nn.ModuleList([GCNConv(16, 32), TopKPooling(32), GATConv(32, 8, heads=2), nn.Linear(16, 3)]).cuda()
    optimizer = torch.optim.Adam(layers.parameters())
    features, edges = torch.randn(300, 16).cuda(), to_undirected(torch.randint(300, (2, 1200)).cuda())
    for _ in range(2):
        optimizer.zero_grad()
        x, kept, _, graphs, *_ = layers[1](layers[0](features, edges).relu(), edges)
        scores = layers[3](global_mean_pool(layers[2](x, kept), graphs))
        F.cross_entropy(scores, torch.tensor([1]).cuda()).backward()
        optimizer.step()
    print(">", "edges", edges.size(1), kept.size(1))


@job
def adaptive_solver():
    from torchdiffeq import odeint

    net, calls = nn.Sequential(nn.Linear(2, 50), nn.Tanh(), nn.Linear(50, 2)).cuda(), []

    def slope(time, y):
        calls.append(time)
        return net(y)

    path = odeint(slope, torch.randn(20, 2).cuda(), torch.linspace(0, 5, 10).cuda(), rtol=1e-3, atol=1e-4)
    path.abs().mean().backward()
    print(">", "evaluations", len(calls))


@job
def metrics():
    import torchmetrics

    kind = {"task": "multiclass", "num_classes": 5}
    several = [torchmetrics.Accuracy, torchmetrics.F1Score, torchmetrics.AUROC, torchmetrics.AveragePrecision]
    collection = torchmetrics.MetricCollection([each(**kind) for each in several]).cuda()
    for _ in range(3):
        collection.update(torch.randn(100, 5).softmax(1).cuda(), torch.randint(5, (100,)).cuda())
    print(">", [f"{value.item():.3f}" for value in collection.compute().values()])


@job
def detector_training():
    from torchvision.models.detection import fasterrcnn_mobilenet_v3_large_320_fpn as detector

    model = detector(weights_backbone=None, num_classes=5).cuda()
    boxes = torch.tensor([[20.0, 30, 200, 220], [100, 120, 280, 300]]).cuda()
    losses = model([torch.rand(3, 320, 320).cuda()], [{"boxes": boxes, "labels": torch.tensor([1, 3]).cuda()}])
    sum(losses.values()).backward()
    print(">", "finite", all(loss.isfinite() for loss in losses.values()))


@job
def beam_search():
    import transformers

    sizes = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 2, "num_heads": 4}
    config = transformers.T5Config(vocab_size=500, decoder_start_token_id=0, **sizes)
    model = transformers.T5ForConditionalGeneration(config).cuda().eval()
    text = model.generate(torch.randint(2, 500, (2, 12)).cuda(), num_beams=4, no_repeat_ngram_size=2, max_new_tokens=10)
    print(">", text.tolist())


@job
def clustering():
    points = (torch.randn(600, 8) + 3 * torch.randn(6, 8).repeat(100, 1)).cuda()
    centres, before, rounds = points[::61][:6].clone(), None, 0
    while before is None or not torch.equal(before, torch.cdist(points, centres).argmin(1)):
        before = torch.cdist(points, centres).argmin(1)
        centres = torch.stack([points[before == label].mean(0) for label in before.unique()])
        rounds += 1
    weights = torch.zeros(8, 6, device="cuda", requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=5, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        value = F.cross_entropy(points @ weights, before) + 0.1 * weights.square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    print(">", "rounds", rounds, before.bincount().tolist(), f"loss {loss().item():.2f}")


@job
def policy_gradient():
    memory, head = nn.GRU(4, 32).cuda(), nn.Linear(32, 2).cuda()
    optimizer = torch.optim.RMSprop([*memory.parameters(), *head.parameters()])
    for _ in range(2):
        state, hidden, chances = torch.randn(1, 1, 4), None, []
        for _ in range(12):
            output, hidden = memory(state.cuda(), hidden)
            policy = torch.distributions.Categorical(logits=head(output[0]))
            action = policy.sample()
            chances.append(policy.log_prob(action))
            state = state + action.item() - 0.5
        optimizer.zero_grad()
        (-torch.cat(chances) * torch.linspace(1, -1, 12, device="cuda")).sum().backward()
        optimizer.step()
    print(">", "finite", bool(head.weight.isfinite().all()))


if __name__ == "__main__":
    torch.manual_seed(0)
    JOBS[sys.argv[1]]()
