import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadFeature;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** Online k-means in Kafka Streams. Arguments: brokers, input, output, k, fields, state folder. */
public class Peer extends ContextualProcessor<byte[], byte[], byte[], byte[]> {
    private static final String STORE = "centroids";
    private static final double OUTLIER_FACTOR = 3;
    private static final JsonFactory JSON =
            JsonFactory.builder().enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER).build();

    private final Map<String, Integer> columns = new HashMap<>();
    private final double[] point;
    // A working copy of the store, so that a record costs one write and no read.
    // Each row is a centroid, and then its count.
    private final double[][] clusters;
    private final StringBuilder label = new StringBuilder();
    private KeyValueStore<Integer, byte[]> store;
    private double meanDistance;

    Peer(int k, String[] fields) {
        for (String field : fields) columns.put(field, columns.size());
        point = new double[fields.length];
        clusters = new double[k][fields.length + 1];
    }

    @Override
    public void init(ProcessorContext<byte[], byte[]> context) {
        super.init(context);
        store = context.getStateStore(STORE);
        for (int id = 0; id < clusters.length; id++) {
            byte[] stored = store.get(id);
            if (stored != null) ByteBuffer.wrap(stored).asDoubleBuffer().get(clusters[id]);
        }
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
        read(record.value());
        int nearest = 0;
        double least = Double.POSITIVE_INFINITY;
        for (int id = 0; id < clusters.length; id++) {
            double cost = cost(clusters[id]);
            if (cost < least) {
                least = cost;
                nearest = id;
            }
        }
        learn(nearest);
        context().forward(record.withValue(output(nearest, Math.sqrt(least), record.value())));
    }

    private void read(byte[] value) {
        try (JsonParser parser = JSON.createParser(value)) {
            parser.nextToken();
            for (String name; (name = parser.nextFieldName()) != null; ) {
                parser.nextToken();
                Integer column = columns.get(name);
                if (column == null) parser.skipChildren();
                else point[column] = parser.getDoubleValue();
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private double cost(double[] cluster) {
        if (cluster[point.length] == 0) return 0; // the first k records start the clusters
        double total = 0;
        for (int f = 0; f < point.length; f++) {
            double gap = point[f] - cluster[f];
            total += gap * gap;
        }
        return total;
    }

    private void learn(int id) {
        double[] cluster = clusters[id];
        double step = 1 / ++cluster[point.length];
        for (int f = 0; f < point.length; f++) cluster[f] += step * (point[f] - cluster[f]);
        ByteBuffer bytes = ByteBuffer.allocate(Double.BYTES * cluster.length);
        bytes.asDoubleBuffer().put(cluster);
        store.put(id, bytes.array());
    }

    private byte[] output(int id, double distance, byte[] input) {
        meanDistance += 0.01 * (distance - meanDistance);
        var origin = context().recordMetadata().orElseThrow();
        label.setLength(0);
        label.append("{\"cluster\":").append(id)
                .append(",\"distance\":").append((float) distance)
                .append(",\"outlier\":").append(distance > OUTLIER_FACTOR * meanDistance)
                .append(",\"generation\":1,\"partition\":").append(origin.partition())
                .append(",\"offset\":").append(origin.offset())
                .append(",\"input\":");
        byte[] head = label.toString().getBytes(StandardCharsets.ISO_8859_1);
        byte[] whole = Arrays.copyOf(head, head.length + input.length + 1);
        System.arraycopy(input, 0, whole, head.length, input.length);
        whole[whole.length - 1] = '}';
        return whole;
    }

    public static void main(String[] args) {
        Properties config = new Properties();
        config.put("bootstrap.servers", args[0]);
        config.put("application.id", args[2]);
        config.put("state.dir", args[5]);
        config.put("processing.guarantee", "exactly_once_v2");
        config.put("num.stream.threads", 1);
        config.put("commit.interval.ms", 500);
        config.put("statestore.cache.max.bytes", 16 << 20);
        config.put("buffered.records.per.partition", 20_000);
        config.put("consumer.max.poll.records", 10_000);
        config.put("consumer.max.partition.fetch.bytes", 4 << 20);
        config.put("consumer.receive.buffer.bytes", -1);
        config.put("producer.send.buffer.bytes", -1);
        config.put("producer.batch.size", 512 << 10);
        config.put("producer.linger.ms", 50);

        var bytes = Serdes.ByteArray();
        // The cache makes the changelog take one write for each centroid and commit.
        var store = Stores.keyValueStoreBuilder(
                Stores.inMemoryKeyValueStore(STORE), Serdes.Integer(), bytes).withCachingEnabled();
        Topology topology = new Topology()
                .addSource("in", bytes.deserializer(), bytes.deserializer(), args[1])
                .addProcessor("label", () -> new Peer(Integer.parseInt(args[3]), args[4].split(",")), "in")
                .addStateStore(store, "label")
                .addSink("out", args[2], bytes.serializer(), bytes.serializer(), "label");
        KafkaStreams streams = new KafkaStreams(topology, config);
        streams.setUncaughtExceptionHandler(error -> {
            error.printStackTrace();
            return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
        streams.start();
    }
}
