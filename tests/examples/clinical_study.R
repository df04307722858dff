set.seed(7)
abi <- round(rnorm(40, 0.95, 0.22), 2)
patients <- data.frame(abi, disease = rbinom(40, 1, plogis(8 - 9 * abi)))
summary(patients)

line <- lm(disease ~ abi, patients)
coef(line)
chance <- fitted(line)
writeLines(sprintf("Its fitted values run from %.2f to %.2f.", min(chance), max(chance)))
writeLines(sprintf("%d of 40 patients get a chance below 0 or above 1.", sum(chance < 0 | chance > 1)))

logit <- glm(disease ~ abi, family = binomial, data = patients)
summary(logit)
exp(0.1 * cbind(`odds ratio` = coef(logit), confint(logit)))["abi", , drop = FALSE]
exp(0.1 * confint.default(logit, "abi"))
writeLines(sprintf("The odds are even at an index of %.3f.", -coef(logit)[1] / coef(logit)[2]))

probit <- update(logit, family = binomial(link = "probit"))
cbind(logit = coef(logit), probit = coef(probit))
typical <- data.frame(abi = quantile(abi, c(0.1, 0.3, 0.5, 0.7, 0.9)))
round(cbind(
  abi = typical$abi,
  line = predict(line, typical),
  logit = predict(logit, typical, type = "response"),
  probit = predict(probit, typical, type = "response")
), 3)
AIC(logit, probit)
rcompanion::nagelkerke(logit)$Pseudo.R.squared.for.model.vs.null
